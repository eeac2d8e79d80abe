package peer

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"strings"
)

// sealTokens encrypts the values of a forwarded publish's token header. Any replica accepts a publish
// that has a token, so whoever saw the token could remove the proof and send the call again as a plain request.
func (c call) sealTokens(tokens []string) string {
	text := []byte(strings.Join(tokens, "\n"))
	c.crypt(text)
	return base64.RawURLEncoding.EncodeToString(text)
}

// openTokens reverses sealTokens. The call's proof covers the sealed text, so it must be verified first.
func (c call) openTokens(sealed string) []string {
	text, _ := base64.RawURLEncoding.DecodeString(sealed)
	c.crypt(text)
	return strings.Split(string(text), "\n")
}

// crypt is AES-CTR. Each call has its own key, so the counter can start at zero.
func (c call) crypt(text []byte) {
	block, _ := aes.NewCipher(c.sum("token", c.nonce)) // fails only for a key of the wrong length
	cipher.NewCTR(block, make([]byte, aes.BlockSize)).XORKeyStream(text, text)
}
