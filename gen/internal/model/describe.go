package model

import (
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/schema"
)

// Schema returns the description of s that the lock and the log hold.
func (s *State) Schema() *schema.State {
	described := &schema.State{ID: s.ID, Version: s.Version, Type: s.Type.Shape}
	for _, m := range s.Mutators {
		u := schema.Update{ID: m.ID, Fingerprint: m.Fingerprint, Retired: m.Retired}
		for _, p := range m.Params {
			u.Params = append(u.Params, p.Value.Shape)
		}
		described.Updates = append(described.Updates, u)
	}
	slices.SortFunc(described.Updates, func(a, b schema.Update) int { return strings.Compare(a.ID, b.ID) })
	return described
}
