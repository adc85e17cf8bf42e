package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// A console is where commands come from and answers go.
type console struct {
	readLine    func() (string, error) // io.EOF at the end
	out, errs   io.Writer
	interactive bool
}

func openConsole() console {
	fd := int(os.Stdin.Fd())
	if !term.IsTerminal(fd) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return lineConsole(term.IsTerminal(fd))
	}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout}, "> ")
	return console{out: os.Stdout, errs: editor, interactive: true, readLine: func() (string, error) {
		// The terminal is raw only while a line is edited, so that Ctrl-C still
		// interrupts a command that hangs.
		cooked, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = editor.SetSize(width, height) // else it assumes 80 columns
		}
		line, err := editor.ReadLine()
		return line, errors.Join(err, term.Restore(fd, cooked))
	}}
}

// lineConsole reads plain lines, with no editing and of any length.
func lineConsole(interactive bool) console {
	lines := bufio.NewReader(os.Stdin)
	return console{out: os.Stdout, errs: os.Stderr, interactive: interactive, readLine: func() (string, error) {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) && line != "" {
			err = nil
		}
		return strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), "\r\n"), err
	}}
}
