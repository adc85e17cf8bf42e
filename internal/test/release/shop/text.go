package shop

import (
	"fmt"
	"strings"
)

// Text spells out every field of a shop, without the help of syncgen's encoding.
func Text(s Shop) string {
	buyers := map[string]Buyer{}
	for name, buyer := range s.Buyers {
		buyers[name] = *buyer
	}
	return strings.Join([]string{
		fmt.Sprint("stock ", s.Stock),
		fmt.Sprint("buyers ", buyers),
		fmt.Sprint("queue ", s.Queue),
		fmt.Sprint("tickets ", s.Tickets),
		fmt.Sprint("takings ", &s.Takings),
		fmt.Sprint("home ", &s.Home),
		fmt.Sprint("rating ", s.Rating),
		fmt.Sprint("shipped ", s.shipped),
	}, "; ")
}
