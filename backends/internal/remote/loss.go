package remote

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
)

// ParseAcceptLoss reads the value of the URL parameter accept_loss, which is "" if
// the URL lacks it.
func ParseAcceptLoss(value string) (bool, error) {
	accept, err := strconv.ParseBool(cmp.Or(value, "false"))
	if err != nil {
		return false, errors.New("the URL parameter accept_loss must be true or false")
	}
	return accept, nil
}

// RejectLossy refuses a write to a server whose settings are as found, and not as wanted.
func RejectLossy(found, wanted string) error {
	return Reject(fmt.Errorf("with %s the server can lose writes that it has acknowledged: set %s, "+
		"or accept that with accept_loss=true in the URL or the option AcceptLoss", found, wanted))
}
