package postgres

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strings"
)

// pathComment is on the table syncgen_format of a store that search_path may
// lead to. The first release ignored search_path, so tables in public that lack
// the comment may belong to a program whose search_path says otherwise.
const pathComment = "syncgen finds these tables through search_path"

const (
	askPath = `SELECT current_setting('search_path'), (SELECT nspname::text FROM pg_namespace WHERE nspname = current_user)`

	askStores = `
		SELECT nspname::text, obj_description(c.oid, 'pg_class') = '` + pathComment + `'
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relname = 'syncgen_format'`
)

// findSchema chooses the schema of a store that was given none.
func (db *database) findSchema(ctx context.Context) (string, error) {
	results, err := db.send(ctx, bind(askPath), bind(askStores))
	if err != nil {
		return "", classify(err)
	}
	path := parsePath(string(results[0][0][0]), string(results[0][0][1]))
	commented := map[string]bool{}
	for _, r := range results[1] {
		commented[string(r[0])] = r.bool(1)
	}
	schema := chooseSchema(path, commented)
	if schema == "" {
		return "", errors.New("search_path is empty: add schema=NAME to the URL, or use WithSchema")
	}
	if len(path) > 0 && schema != path[0] {
		slog.WarnContext(ctx, "syncgen: using the tables that exist already, although search_path starts with another schema; "+
			"choose one with schema=NAME in the URL, or with postgres.WithSchema", "using", schema, "search_path", strings.Join(path, ","))
	}
	return schema, nil
}

// chooseSchema prefers a store that exists to a new one, so that no program
// wakes up with an empty state. The map has an entry for each schema that holds
// a store, and says whether that has the [pathComment].
func chooseSchema(path []string, commented map[string]bool) string {
	isNew, inPublic := commented["public"]
	firstRelease := inPublic && !isNew
	for _, schema := range path {
		if isNew, found := commented[schema]; isNew || found && !firstRelease {
			return schema
		}
	}
	switch {
	case firstRelease:
		return "public"
	case len(path) > 0:
		return path[0]
	}
	return ""
}

var pathEntry = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,]+`)

// parsePath returns the schemas in a search_path that could hold a store. Unlike
// current_schemas it keeps those that do not exist yet, which a store creates
// rather than fall through to one that others share. The argument own is the
// schema that has the user's name, or "".
func parsePath(setting, own string) []string {
	path := pathEntry.FindAllString(setting, -1)
	for i, entry := range path {
		if quoted, ok := strings.CutPrefix(entry, `"`); ok {
			path[i] = strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
		} else {
			path[i] = strings.Map(lowerASCII, entry)
		}
		if path[i] == "$user" {
			path[i] = own
		}
	}
	return slices.DeleteFunc(path, func(schema string) bool { return schema == "" || strings.HasPrefix(schema, "pg_") })
}

// lowerASCII folds a letter as the server does in a name without quotes.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}
