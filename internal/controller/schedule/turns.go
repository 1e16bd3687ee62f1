package schedule

import (
	"maps"
	"sync/atomic"
)

// SharedTurns keeps one copy of the turns that the nodes of a wave have in common.
type SharedTurns struct {
	last atomic.Pointer[map[string]int64]
}

// Of returns an equal map. Neither it nor the one given may be changed afterwards.
func (s *SharedTurns) Of(turns map[string]int64) map[string]int64 {
	if last := s.last.Load(); last != nil && maps.Equal(*last, turns) {
		return *last
	} else if len(turns) > 0 {
		s.last.Store(new(turns))
	}
	return turns
}
