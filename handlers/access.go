package handlers

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/oncehook/oncehook/internal/problem"
)

// access is who may call a route of a gateway that has a key.
type access int

const (
	keyOnly    access = iota
	keyOrToken        // the handler checks the token
	public
)

var (
	errNoKey    = problem.New(problem.Unauthorized, `this gateway needs its key, sent as "Authorization: Bearer KEY"`).At("Authorization")
	errWrongKey = problem.New(problem.Unauthorized, "this is not the gateway's key").At("Authorization")

	errForeignHost = problem.New(problem.Forbidden,
		"without a key, this gateway answers only to loopback and its own URL; name this host in --advertise-url, or set --admin-key").At("Host")
	errCrossOrigin = problem.New(problem.Forbidden,
		"without a key, this gateway refuses a browser's request from another origin; call it from a server, or enter its address yourself").At("Origin")
)

// guard decides who gets in. With no key, whoever can reach the port may do anything, so it keeps out
// the one stranger who can reach loopback: a page in the user's browser.
type guard struct {
	keyed    bool
	keyHash  [sha256.Size]byte // hashes are compared, so that the time taken hides the key's length too
	ownHosts []string
}

func newGuard(key string, ownURLs []string) guard {
	g := guard{keyed: key != "", keyHash: sha256.Sum256([]byte(key))}
	for _, own := range ownURLs {
		if parsed, err := url.Parse(own); err == nil {
			g.ownHosts = append(g.ownHosts, hostname(parsed.Host))
		}
	}
	return g
}

func (g *guard) admit(r *http.Request, rule access) error {
	switch {
	case !g.keyed:
		return g.admitLocal(r, rule)
	case rule == public, rule == keyOrToken && r.Header[tokenHeader] != nil:
		return nil
	}
	scheme, key, _ := strings.Cut(first(r.Header, "Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return errNoKey
	}
	if hash := sha256.Sum256([]byte(strings.TrimLeft(key, " "))); subtle.ConstantTimeCompare(hash[:], g.keyHash[:]) != 1 {
		return errWrongKey
	}
	return nil
}

func (g *guard) admitLocal(r *http.Request, rule access) error {
	if !g.isOwn(hostname(r.Host)) {
		return errForeignHost // a page that has pointed its own name at loopback counts as the same origin
	}
	if crossOrigin(r) && (rule != public || !followedLink(r)) {
		return errCrossOrigin
	}
	return nil
}

func (g *guard) isOwn(host string) bool {
	// An HTTP/1.0 health check names no host; a browser always does.
	if slices.Contains(g.ownHosts, host) || host == "localhost" || host == "" {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

func crossOrigin(r *http.Request) bool {
	if site := first(r.Header, "Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := first(r.Header, "Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && !strings.EqualFold(host, r.Host)
}

func followedLink(r *http.Request) bool {
	return r.Method == http.MethodGet && first(r.Header, "Sec-Fetch-Dest") == "document"
}

// hostname drops the port, which a tunnel or a container's port mapping may have changed.
func hostname(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

// first is Header.Get for a name already in canonical form.
func first(header http.Header, name string) string {
	if values := header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
