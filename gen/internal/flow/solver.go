package flow

import "github.com/syncgen/syncgen/gen/internal/source"

// A solver works out summaries. A recursive call takes the summary that its
// function has so far, and rounds are made until no summary grows.
type solver struct {
	p     *source.Program
	final map[*source.Decl]*summary
	open  map[*source.Decl]*attempt

	round     int
	grew      bool // in this round
	tentative bool // the current walk has used a summary that is not final
}

// An attempt is a summary that may still grow.
type attempt struct {
	summary   *summary
	facts     map[string]bool
	level     detail
	round     int
	running   bool
	recursive bool
}

// maxRounds is far more than code that people write takes.
const maxRounds = 24

func summaryOf(p *source.Program, d *source.Decl) *summary {
	return source.Memo(p, p, func() *solver {
		return &solver{p: p, final: map[*source.Decl]*summary{}, open: map[*source.Decl]*attempt{}}
	}).of(d)
}

func (s *solver) of(d *source.Decl) *summary {
	switch a := s.open[d]; {
	case s.final[d] != nil:
		return s.final[d]
	case len(s.open) == 0:
		return s.solve(d)
	case a != nil && a.round == s.round:
		if s.tentative = true; a.running {
			a.recursive, a.summary.recursive, a.level = true, true, max(a.level, collapsed)
		}
		return a.summary
	}
	return s.improve(d)
}

func (s *solver) solve(d *source.Decl) *summary {
	for s.round, s.grew = 1, true; s.grew && s.final[d] == nil && s.round <= maxRounds; s.round++ {
		s.grew, s.tentative = false, false
		s.improve(d)
	}
	for member, a := range s.open {
		if s.final[member] == nil && (a.round == s.round-1 || member == d) {
			a.summary.incomplete = a.summary.incomplete || s.grew
			s.final[member] = a.summary
		}
	}
	clear(s.open)
	return s.final[d]
}

// improve walks d once more.
func (s *solver) improve(d *source.Decl) *summary {
	a := s.open[d]
	if a == nil { // At first it is taken never to return.
		a = &attempt{summary: &summary{found: new(Trace)}, facts: map[string]bool{}, level: summarised}
		s.open[d] = a
	}
	outer := s.tentative
	a.round, a.running, s.tentative = s.round, true, false
	if level := a.level; !a.summary.incomplete {
		next := summarise(s.p, d, level)
		for next.incomplete && level < blurred {
			level++
			a.level, next = max(a.level, level), summarise(s.p, d, level)
		}
		a.summary, next.recursive = next, a.recursive
	}
	a.running = false
	for _, fact := range a.summary.facts() {
		s.grew, a.facts[fact] = s.grew || !a.facts[fact], true
	}
	if !s.tentative {
		s.final[d] = a.summary
	}
	s.tentative = s.tentative || outer
	return a.summary
}
