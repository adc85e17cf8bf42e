// Package declhash hashes the top-level declarations of a Go file, so that a binary can
// tell whether the code that syncgen analysed is the code that it was built from.
//
// A hash covers a declaration's tokens and syncgen directives, the imports that it may
// use, and its file's build constraint. It leaves out other comments, layout and line
// endings. Each member of a parenthesised group is a declaration of its own.
package declhash

import (
	"go/scanner"
	"go/token"
	"hash/crc32"
	"slices"
	"strings"
)

// A Decl is one declaration.
type Decl struct {
	// End is the offset in the file just past it.
	End  int
	Hash uint32
	// Func is the name of a function or method, and otherwise empty.
	Func string
	// Calls holds the names that it calls, and NilTests those that it compares with nil.
	// Of a selector, both have the last name.
	Calls, NilTests []string
}

type word struct {
	tok  token.Token
	text string
	end  int
}

// Of returns a file's declarations in order, less its imports.
func Of(src []byte) []Decl {
	var f file
	for _, decl := range split(scan(src)) {
		// Directives come before the keyword, and a group's bracket after it.
		head := slices.IndexFunc(decl, func(w word) bool { return w.tok != token.COMMENT }) + 1
		if head == 0 || head == len(decl) {
			continue
		}
		keyword, specs := decl[head-1].tok, [][]word{decl[head:]}
		if keyword != token.FUNC && decl[head].tok == token.LPAREN {
			specs = split(decl[head+1 : max(len(decl)-1, head+1)])
		}
		switch keyword {
		case token.PACKAGE:
			f.header = spell(decl)
		case token.IMPORT:
			f.imports = append(f.imports, specs...)
		default:
			f.add(decl[:head], specs)
		}
	}
	return f.decls
}

type file struct {
	header  string // the package clause, with the build constraint
	imports [][]word
	decls   []Decl
}

// add adds the members of one group, each with the directives and keyword in head.
func (f *file) add(head []word, specs [][]word) {
	var earlier uint32
	for _, spec := range specs {
		text := []byte(f.header + f.importsOf(spec) + spell(head) + spell(spec))
		hash := crc32.ChecksumIEEE(text)
		earlier = crc32.Update(earlier, crc32.IEEETable, text)
		if head[len(head)-1].tok == token.CONST && dependsOnPosition(spec) {
			hash = earlier
		}
		decl := Decl{End: spec[len(spec)-1].end, Hash: hash}
		if head[len(head)-1].tok == token.FUNC {
			decl.outline(spec)
		}
		f.decls = append(f.decls, decl)
	}
}

// outline fills in what d says of a function, given the words after its keyword.
func (d *Decl) outline(spec []word) {
	if spec[0].tok == token.LPAREN {
		spec = spec[slices.IndexFunc(spec, func(w word) bool { return w.tok == token.RPAREN })+1:]
	}
	for i, w := range spec {
		switch next := spec[i+1:]; {
		case i == 0:
			d.Func = w.text
		case w.tok != token.IDENT || len(next) < 2:
		case next[0].tok == token.LPAREN:
			d.Calls = append(d.Calls, w.text)
		case (next[0].tok == token.EQL || next[0].tok == token.NEQ) && next[1].text == "nil":
			d.NilTests = append(d.NilTests, w.text)
		}
	}
}

// importsOf returns the imports that code may use. It takes a package's name to be an
// element of its path, as that of every package that syncgen trusts is.
func (f *file) importsOf(code []word) string {
	var used []string
	for _, spec := range f.imports {
		names := strings.Split(strings.Trim(spec[0].text, "\"`"), "/")
		for i, w := range code[1:] {
			if spec[0].tok == token.PERIOD || w.tok == token.PERIOD && slices.Contains(names, code[i].text) {
				used = append(used, spell(spec))
				break
			}
		}
	}
	slices.Sort(used)
	return strings.Join(slices.Compact(used), "")
}

// dependsOnPosition reports whether a constant uses iota, or repeats an earlier one's value.
func dependsOnPosition(spec []word) bool {
	return slices.ContainsFunc(spec, func(w word) bool { return w.text == "iota" }) ||
		!slices.ContainsFunc(spec, func(w word) bool { return w.tok == token.ASSIGN })
}

// scan returns the tokens and directives of a file.
func scan(src []byte) []word {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(src))
	s.Init(file, src, nil, scanner.ScanComments)
	var words []word
	for {
		pos, tok, text := s.Scan()
		end := file.Offset(pos) + max(len(text), 1)
		switch tok {
		case token.EOF:
			return words
		case token.COMMENT:
			if !strings.HasPrefix(text, "//syncgen:") && !strings.HasPrefix(text, "//go:build") {
				continue
			}
			text = strings.Join(strings.Fields(text), " ")
		case token.INT, token.FLOAT, token.IMAG:
			text = strings.ToLower(text)
		case token.IDENT, token.CHAR, token.STRING:
		default:
			text = tok.String()
		}
		words = append(words, word{tok, text, end})
	}
}

// split cuts words at the semicolons outside all brackets.
func split(words []word) [][]word {
	var parts [][]word
	depth, start := 0, 0
	for i, w := range words {
		switch {
		case w.tok == token.LPAREN, w.tok == token.LBRACE, w.tok == token.LBRACK:
			depth++
		case isCloser(w):
			depth--
		case w.tok == token.SEMICOLON && depth == 0:
			parts, start = append(parts, words[start:i]), i+1
		}
	}
	return slices.DeleteFunc(append(parts, words[start:]), func(part []word) bool { return len(part) == 0 })
}

func isCloser(w word) bool {
	return w.tok == token.RPAREN || w.tok == token.RBRACE || w.tok == token.RBRACK
}

// spell joins words, less the commas and semicolons that a line break before a closing
// bracket calls for.
func spell(words []word) string {
	var text strings.Builder
	for i, w := range words {
		if (w.tok == token.COMMA || w.tok == token.SEMICOLON) && i+1 < len(words) && isCloser(words[i+1]) {
			continue
		}
		text.WriteString(w.text + "\n")
	}
	return text.String()
}
