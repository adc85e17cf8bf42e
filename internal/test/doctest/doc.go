// Package doctest holds only tests. They install syncgen outside the checkout as
// the README says, run the code in the README and the tutorial, and follow the
// manual's links.
package doctest
