package token

import (
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The format of a bootstrap token's Secret is Kubernetes' own.
const (
	namePrefix    = "bootstrap-token-"
	secretKey     = "token-secret"
	expirationKey = "expiration"
)

// never stands for the expiry of a token that has none.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// idOf derives a token's ID as the controller does: from the first three of the name's last five characters.
func idOf(machineName string) string {
	if len(machineName) < 5 {
		return ""
	}
	return hex.EncodeToString([]byte(machineName[len(machineName)-5:][:3]))
}

// secretIn returns the secret half of the token that the controller has put into the user data, or "" for none.
func secretIn(userData []byte, id string) string {
	if match := regexp.MustCompile(id + `\.([a-z0-9]{16})`).FindSubmatch(userData); match != nil {
		return string(match[1])
	}
	return ""
}

func expiryOf(token *corev1.Secret) (time.Time, error) {
	text := string(token.Data[expirationKey])
	if text == "" {
		return never, nil
	}
	expiry, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return expiry, fmt.Errorf("the expiration of Secret %s: %w", token.Name, err)
	}
	return expiry, nil
}

// expiringAt returns a Secret to create, which differs from token in its expiry alone.
func expiringAt(token *corev1.Secret, expiry time.Time) *corev1.Secret {
	data := maps.Clone(token.Data)
	data[expirationKey] = []byte(expiry.UTC().Format(time.RFC3339))
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: token.Name, Namespace: token.Namespace,
			Labels: token.Labels, Annotations: token.Annotations, OwnerReferences: token.OwnerReferences,
		},
		Type: token.Type,
		Data: data,
	}
}
