package admin

import (
	"slices"

	"github.com/syncgen/syncgen/internal/cli"
)

// table returns the commands that admin shares with syncctl, and those that take Go types.
func (s *session) table() *cli.Table {
	const bypass = "It bypasses the mutators, and so any rule that they enforce."
	const conflicts = "It shows the difference and asks, and gives up if a place that it changes has moved meanwhile.\n"
	return &cli.Table{Commands: slices.Concat(s.Commands(), []cli.Command{
		{
			Name: "methods", Flags: []cli.Flag{s.JSONFlag()}, Run: s.methods,
			Summary: "list the mutators and reads",
		},
		{
			Name: "call", Operands: "METHOD [VALUE...]", Flags: []cli.Flag{s.JSONFlag()}, Verbatim: true, Run: s.call,
			Summary: "run a mutator or a read, and print its results",
		},
		{
			Name: "set", Operands: "PATH VALUE", Run: s.set,
			Summary: "change a part of the state, or add an entry to a map",
			Details: bypass,
		},
		{
			Name: "edit", Operands: "[PATH]", Flags: []cli.Flag{s.YesFlag()}, Run: s.edit,
			Summary: "change the state, or a part, in $EDITOR",
			Details: conflicts + bypass,
		},
		s.OnLog(s.restore, cli.Command{
			Name: "restore", Operands: "[PATH]", Flags: []cli.Flag{s.AtFlag(), s.YesFlag()},
			Summary: "bring back the state, or a part, as it was -at a moment",
			Details: conflicts + "With -y it lands whatever has moved. It takes a new revision.",
		}),
		{
			Name: "compact", Run: s.compact,
			Summary: "write a snapshot",
		},
		{
			Name: "stats", Flags: []cli.Flag{s.JSONFlag()}, Run: s.stats,
			Summary: "print the handle's figures",
		},
	})}
}
