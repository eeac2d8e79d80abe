// Package web is the page that the gateway shows at its root.
package web

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"io"
	"net/http"
	"strings"
)

//go:embed index.html
var page string

// Handler serves the page, under a policy that lets it use its own style sheet and nothing else.
func Handler() http.Handler {
	_, style, _ := strings.Cut(page, "<style>")
	style, _, _ = strings.Cut(style, "</style>")
	hash := sha256.Sum256([]byte(style))
	policy := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) +
		"'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		_, _ = io.WriteString(w, page)
	})
}
