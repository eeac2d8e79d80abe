package topic

import "github.com/oncehook/oncehook/internal/problem"

const maxNameLength = 249

// ValidName returns a problem, at the field "topic", unless Kafka allows a topic of this name.
func ValidName(name string) error {
	switch {
	case name == "":
		return problem.Invalid("topic", `a topic's name cannot be empty; for example "orders"`)
	case len(name) > maxNameLength:
		return problem.Invalid("topic", "a topic's name has at most %d characters", maxNameLength)
	case name == "." || name == "..":
		return problem.Invalid("topic", "a topic cannot be named %q", name)
	}
	for _, c := range name {
		if !legalInName(c) {
			return problem.Invalid("topic", `%q has the character %q; a topic's name has only letters, digits, ".", "_" and "-"`, name, c)
		}
	}
	return nil
}

func legalInName(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
}
