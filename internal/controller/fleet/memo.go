package fleet

// memo remembers values from one pass to the next, and forgets those that a pass does not ask for.
type memo[K comparable, V any] struct{ last, now map[K]V }

func (m *memo[K, V]) nextPass() { m.last, m.now = m.now, map[K]V{} }

func (m *memo[K, V]) get(key K, compute func() V) V {
	value, ok := m.now[key]
	if !ok {
		if value, ok = m.last[key]; !ok {
			value = compute()
		}
		m.now[key] = value
	}
	return value
}
