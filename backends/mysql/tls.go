package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"strings"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// verifyCA is the mode that checks who has signed the server's certificate, but not
// the name in it. The driver lacks it.
const verifyCA = "verify-ca"

// tlsModes gives the driver's word for each that other clients have.
var tlsModes = map[string]string{
	"false": "false", "disable": "false", "disabled": "false",
	"preferred": "preferred", "prefer": "preferred",
	"skip-verify": "skip-verify", "require": "skip-verify", "required": "skip-verify", "accept_invalid_certs": "skip-verify",
	"verify_ca": verifyCA, "verify-ca": verifyCA,
	"true": "true", "strict": "true", "verify_identity": "true", "verify-full": "true",
}

// takeTLS leaves only the parameter tls, in the driver's words. It returns a
// configuration if there are files to read.
func takeTLS(params url.Values) (*tls.Config, error) {
	files := url.Values{}
	for _, name := range []string{"ca", "cert", "key"} {
		if params.Has(name) {
			files[name] = params[name]
			params.Del(name)
		}
	}
	mode, known := tlsModes[strings.ToLower(cmp.Or(params.Get("tls"), "preferred"))]
	switch {
	case !known:
		return nil, errors.New("the URL parameter tls must be true, false, preferred, skip-verify or verify-ca")
	case len(files) > 0 && mode == "false":
		return nil, errors.New("the URL names a certificate, but turns TLS off")
	case len(files) > 0 || mode == verifyCA:
		params.Set("tls", "true")
	default:
		params.Set("tls", mode)
	}
	config, err := remote.TLSConfig(files)

	// The system's authorities sign for anyone, so under them the name still counts.
	if err == nil && mode == verifyCA && files.Has("ca") {
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config, err
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err
}
