package emit

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/manifest"
	"github.com/syncgen/syncgen/gen/internal/model"
)

// sourceNames are the variables that hold a state's embedded files, and what they are compared with.
type sourceNames struct{ files, source string }

// source returns the variables with which a binary verifies the state's source.
func (w *writer) source() []jen.Code {
	all := w.Manifest()
	if len(all) == 0 {
		return nil
	}
	names := w.sources[w.State]
	relies := func(methods []*model.Method) jen.Code {
		var entries []jen.Code
		for _, m := range methods {
			own := slices.DeleteFunc(slices.Clone(m.Relies), func(d manifest.Decl) bool { return slices.Contains(w.Relies, d) })
			entries = append(entries, keyed(strconv.Quote(cmp.Or(m.ID, m.Func.Name())), hashes(own)))
		}
		return jen.Map(jen.String()).Index().Uint32().Add(lines(entries...))
	}
	var unformatted []jen.Code
	slices.SortFunc(all, func(a, b manifest.Decl) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Hash, b.Hash)) })
	var patterns []string
	for _, d := range slices.Compact(all) {
		patterns = append(patterns, embedPattern(d.File))
		if d.Hash != d.AsWritten {
			unformatted = append(unformatted, keyed(hexadecimal(d.Hash), jen.Id(hexadecimal(d.AsWritten))))
		}
	}
	fields := []jen.Code{
		keyed("Files", jen.Id(names.files)),
		keyed("Common", jen.Index().Uint32(), hashes(w.Relies)),
	}
	if len(w.Mutators) > 0 {
		fields = append(fields, keyed("Mutators", relies(w.Mutators)))
	}
	if len(w.Reads) > 0 {
		fields = append(fields, keyed("Reads", relies(w.Reads)))
	}
	if len(unformatted) > 0 {
		fields = append(fields, keyed("Unformatted", jen.Map(jen.Uint32()).Uint32(), lines(unformatted...)))
	}
	if len(w.MapFillers) > 0 {
		fields = append(fields, keyed("MapFillers", w.mapFillers()))
	}
	return []jen.Code{
		doc("If one of these files is gone, run syncgen again.").Comment("//").Line().
			Comment("//go:embed " + strings.Join(slices.Compact(patterns), " ")).Line().
			Var().Id(names.files).Add(w.qual("embed", "FS")),
		doc("%s lets the runtime notice a method that has changed since this file was generated.", names.source).
			Var().Id(names.source).Op("=").Op("&").Add(w.qual(verifyPath, "Source"), lines(fields...)),
	}
}

func (w *writer) mapFillers() jen.Code {
	var entries []jen.Code
	for _, field := range slices.Sorted(maps.Keys(w.MapFillers)) {
		entries = append(entries, keyed(strconv.Quote(field), jen.ValuesFunc(func(g *jen.Group) {
			for _, method := range w.MapFillers[field] {
				g.Lit(method)
			}
		})))
	}
	return jen.Map(jen.String()).Index().String().Add(lines(entries...))
}

func hashes(decls []manifest.Decl) jen.Code {
	return jen.ValuesFunc(func(g *jen.Group) {
		for _, d := range decls {
			g.Id(hexadecimal(d.Hash))
		}
	})
}

func hexadecimal(hash uint32) string { return fmt.Sprintf("0x%08x", hash) }

var plainFileName = regexp.MustCompile(`^[\w.-]+$`)

// embedPattern returns the go:embed pattern that matches just one file.
func embedPattern(name string) string {
	if plainFileName.MatchString(name) {
		return name
	}
	return strconv.Quote(strings.ReplaceAll(name, "[", "[[]"))
}
