// Package seal encrypts a Secret's values so that only one node can read them.
package seal

import (
	"bytes"
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/json"
	"fmt"
)

func kem() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// info names the format, and ties a sealed value to its node and Secret.
func info(node, secret string) []byte { return []byte("keelson.dev/seal/1 " + node + " " + secret) }

// NewKey returns a private key.
func NewKey() ([]byte, error) {
	key, err := kem().GenerateKey()
	if err != nil {
		return nil, err
	}
	return key.Bytes()
}

// PublicKey returns the public half of a private key.
func PublicKey(private []byte) ([]byte, error) {
	key, err := kem().NewPrivateKey(private)
	if err != nil {
		return nil, err
	}
	return key.PublicKey().Bytes(), nil
}

// Seal encrypts values. They are padded, so that the result does not give away a password's length.
func Seal(public []byte, node, secret string, values map[string][]byte) ([]byte, error) {
	const block = 256
	key, err := kem().NewPublicKey(public)
	if err != nil {
		return nil, fmt.Errorf("the node's public key is not valid: %w", err)
	}
	text, _ := json.Marshal(values) // It holds nothing that JSON cannot.
	text = append(text, bytes.Repeat([]byte(" "), block-len(text)%block)...)
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), info(node, secret), text)
}

// Open decrypts what Seal returned.
func Open(private []byte, node, secret string, sealed []byte) (values map[string][]byte, err error) {
	key, err := kem().NewPrivateKey(private)
	var text []byte
	if err == nil {
		text, err = hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), info(node, secret), sealed)
	}
	if err != nil || json.Unmarshal(text, &values) != nil {
		return nil, fmt.Errorf("the Secret %s was not sealed for this node", secret)
	}
	return values, nil
}
