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
		return scriptConsole(os.Stdin, os.Stdout, os.Stderr)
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

func scriptConsole(in io.Reader, out, errs io.Writer) console {
	lines := bufio.NewReader(in)
	return console{out: out, errs: errs, readLine: func() (string, error) {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) && line != "" {
			err = nil
		}
		if strings.HasPrefix(line, "\xff\xfe") || strings.HasPrefix(line, "\xfe\xff") {
			return "", errors.New("the script is in UTF-16; save it as UTF-8")
		}
		line = strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), "\r\n")
		if strings.Contains(line, "\r") {
			return "", errors.New("the script's lines end in a bare carriage return; save it with LF or CRLF")
		}
		return line, err
	}}
}
