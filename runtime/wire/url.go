package wire

import (
	"net/url"
	"reflect"

	"github.com/syncgen/syncgen/internal/cbor"
)

// An exactURL is stored as its text if that reads back as the same fields.
// Otherwise it is a zero byte, which no URL's text has, and then the fields.
type exactURL url.URL

func (u *exactURL) parts() ([]*string, []*bool) {
	return []*string{&u.Scheme, &u.Opaque, &u.Host, &u.Path, &u.RawPath, &u.RawQuery, &u.Fragment, &u.RawFragment},
		[]*bool{&u.OmitHost, &u.ForceQuery}
}

func (u *exactURL) MarshalBinary() ([]byte, error) {
	text := (*url.URL)(u).String()
	if back, err := url.Parse(text); err == nil && reflect.DeepEqual((*exactURL)(back), u) {
		return []byte(text), nil
	}
	var user []string
	if u.User != nil {
		user = append(user, u.User.Username())
		if password, ok := u.User.Password(); ok {
			user = append(user, password)
		}
	}
	texts, flags := u.parts()
	b := cbor.AppendArray([]byte{0}, len(texts)+len(flags)+1)
	for _, s := range texts {
		b = cbor.AppendString(b, *s)
	}
	for _, flag := range flags {
		b = cbor.AppendBool(b, *flag)
	}
	b = cbor.AppendArray(b, len(user))
	for _, s := range user {
		b = cbor.AppendString(b, s)
	}
	return b, nil
}

func (u *exactURL) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != 0 {
		return (*url.URL)(u).UnmarshalBinary(data)
	}
	r := cbor.NewReader(data[1:])
	texts, flags := u.parts()
	r.Tuple(len(texts) + len(flags) + 1)
	for _, s := range texts {
		*s = r.Text()
	}
	for _, flag := range flags {
		*flag = r.Bool()
	}
	switch r.Array() {
	case 1:
		u.User = url.User(r.Text())
	case 2:
		u.User = url.UserPassword(r.Text(), r.Text())
	}
	return r.End()
}
