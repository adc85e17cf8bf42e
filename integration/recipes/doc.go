// Package recipes holds only tests. They run the code that docs/history.md shows.
package recipes
