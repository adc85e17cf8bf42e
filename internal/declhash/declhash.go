// Package declhash hashes the top-level declarations of a Go file, so that a binary can
// tell whether the code that syncgen analysed is the code that it was built from.
//
// A hash covers a declaration's tokens and syncgen directives, and its file's name and
// build constraint. It leaves out other comments, layout and line endings. Each member
// of a parenthesised group is a declaration of its own, imports included.
package declhash

import (
	"fmt"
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
}

type word struct {
	tok  token.Token
	text string
	end  int
}

// Of returns a file's declarations in order. The first is the package clause.
func Of(name string, src []byte) []Decl {
	var decls []Decl
	file := name
	for i, decl := range split(scan(src)) {
		if i == 0 { // The package clause brings the build constraint.
			file += spell(decl)
		}
		open := slices.IndexFunc(decl, func(w word) bool { return w.tok != token.COMMENT }) + 1
		if open == 0 || len(decl) < open+2 || decl[open].tok != token.LPAREN || decl[open-1].tok == token.FUNC {
			decls = append(decls, newDecl(file, decl))
			continue
		}
		group, earlier := file+spell(decl[:open]), ""
		for _, spec := range split(decl[open+1 : len(decl)-1]) {
			if decl[open-1].tok == token.CONST && dependsOnPosition(spec) {
				decls = append(decls, newDecl(group+earlier, spec))
			} else {
				decls = append(decls, newDecl(group, spec))
			}
			earlier = fmt.Sprint(newDecl(earlier, spec).Hash)
		}
	}
	return decls
}

func newDecl(context string, words []word) Decl {
	return Decl{words[len(words)-1].end, crc32.ChecksumIEEE([]byte(context + spell(words)))}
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
