package main

import (
	"fmt"
	"testing"

	"github.com/syncgen/syncgen/backends/memory"
)

func TestParseRule(t *testing.T) {
	for text, want := range map[string]string{
		`plan == "pro" || !(country == "de") && percent(20)`: `(plan == "pro" || (!(country == "de") && percent(20)))`,
		`(false)`:              "false",
		"\ufeffpercent(5)\r\n": "percent(5)",
		`true && percent(101)`: "percent(101) is not a rule",
		`percent(20)(3)`:       "percent(20)(3) is not a rule",
		`!percent()`:           "percent() is not a rule",
		`plan != "pro"`:        `plan != "pro" is not a rule`,
	} {
		rule, err := parseRule(text)
		got := fmt.Sprint(rule)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestRolloutsAreIndependent(t *testing.T) {
	var first, both int
	for i := range 10_000 {
		user := User{"id": fmt.Sprint("u", i)}
		if !Percent(10).Match("search1", user) {
			continue
		}
		first++
		if Percent(10).Match("search2", user) {
			both++
		}
		if !Percent(11).Match("search1", user) {
			t.Errorf("%v loses the flag when its rollout widens", user)
		}
	}
	if first < 900 || first > 1100 || both < 70 || both > 130 {
		t.Errorf("%d of 10,000 users have one flag at 10%%, and %d of those another", first, both)
	}
}

func TestRolloutWithoutAnID(t *testing.T) {
	for _, user := range []User{nil, {"id": ""}, {"country": "de"}} {
		if Percent(99).Match("f", user) || !Percent(100).Match("f", user) {
			t.Errorf("%v must have a flag only at 100%%", user)
		}
	}
}

func TestBrokenRules(t *testing.T) {
	flags, err := openTenant(t.Context(), memory.New(), "acme")
	if err != nil {
		t.Fatal(err)
	}
	defer flags.Close()
	for _, rule := range []Rule{
		nil, Not{}, And{Left: Always(true)}, Or{Right: Always(true)}, Not{Not{&Or{Left: Always(true)}}},
		(*And)(nil), Not{(*Always)(nil)}, Percent(101), Is{},
	} {
		if _, err := flags.Set(t.Context(), "f", rule); err == nil {
			t.Errorf("Set takes %v", rule)
		}
		// This is how an operator's edit gets past Set.
		err := flags.Rewrite(t.Context(), func(f *Flags) error {
			f.Rules["f"] = rule
			return nil
		})
		if err != nil || flags.Enabled("f", User{"id": "ann"}) || ruleTexts(flags.State())["f"] == "" {
			t.Errorf("a flag with the rule %v must be off and listed: %v", rule, err)
		}
	}
}
