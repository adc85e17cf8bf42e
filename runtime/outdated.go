package runtime

// The output of earlier generators declares a constant with the value of one of these.
// The compiler refuses that and quotes their type, whose name is the message.
var (
	// SupportsGenerator1 stops the first release's output from compiling.
	SupportsGenerator1 outputIsOutdatedRunGoGenerateAgain
	// SupportsGenerator2 stops the second release's output from compiling.
	SupportsGenerator2 outputIsOutdatedRunGoGenerateAgain
)

type outputIsOutdatedRunGoGenerateAgain struct{}
