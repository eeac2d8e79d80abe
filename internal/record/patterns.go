package record

import "strings"

// Patterns is a list of exact names and of prefixes, each written with a final "*".
type Patterns []string

// Match reports whether any pattern covers the name. An empty list covers nothing.
func (p Patterns) Match(name string) bool {
	for _, pattern := range p {
		prefix, open := strings.CutSuffix(pattern, "*")
		if name == pattern || open && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
