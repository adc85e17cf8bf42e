package mysql

import (
	"cmp"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// maxIdleTime closes an idle connection before a firewall is likely to forget it.
const maxIdleTime = 3 * time.Minute

// aliases are other clients' names for parameters. Those that map to "" tune
// that client, and have no bearing on safety.
var aliases = map[string]string{
	"connection_limit": "pool_max_conns", "unix_socket": "socket",
	"ssl-ca": "ca", "ssl_ca": "ca", "ssl-cert": "cert", "ssl_cert": "cert", "ssl-key": "key", "ssl_key": "key",
	"ssl-mode": "tls", "ssl_mode": "tls", "sslmode": "tls", "sslMode": "tls", "ssl": "tls", "useSSL": "tls", "sslaccept": "tls",
	"allowPublicKeyRetrieval": "", "autoReconnect": "", "characterEncoding": "", "connect_timeout": "", "encoding": "", "pool": "",
	"pool_timeout": "", "reconnect": "", "serverTimezone": "", "serverVersion": "", "socket_timeout": "", "useUnicode": "",
}

var (
	// driverAddress matches the driver's own way to write a host, which people
	// also put in URLs.
	driverAddress = regexp.MustCompile(`(://|@)tcp\(([^()@/]*)\)/`)

	settingName = regexp.MustCompile(`^\w+$`)
)

// parseURL quotes no part of the URL that could be a password.
func parseURL(raw string) (sqldriver.Connector, config, error) {
	var c config
	if err := remote.CheckUserinfo(raw); err != nil {
		return nil, c, err
	}
	u, err := url.Parse(driverAddress.ReplaceAllString(raw, "$1$2/"))
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.Host, ",") {
		return nil, c, errors.New("the URL must look like mysql://user:password@host:port/database?name=value, with % written as %25")
	}
	params, err := parseParams(u.RawQuery)
	if err != nil {
		return nil, c, err
	}
	take := func(name string) string {
		defer params.Del(name)
		return params.Get(name)
	}
	c.prefix = take("prefix")
	c.acceptLoss, err = remote.ParseAcceptLoss(take("accept_loss"))
	if err != nil {
		return nil, c, err
	}
	c.poolSize, err = strconv.Atoi(cmp.Or(take("pool_max_conns"), strconv.Itoa(max(4, runtime.NumCPU()))))
	if err != nil || c.poolSize < 1 {
		return nil, c, errors.New("the URL parameter pool_max_conns must be a positive number")
	}
	password, _ := u.User.Password()
	user, password, socket := cmp.Or(take("user"), u.User.Username()), cmp.Or(take("password"), password), take("socket")
	tlsConfig, err := takeTLS(params)
	if err != nil {
		return nil, c, err
	}
	params.Set("autocommit", "1")

	dsn, err := mysql.ParseDSN("/?" + params.Encode())
	if err != nil {
		return nil, c, fmt.Errorf("the URL's parameters: %w", err)
	}
	dsn.User, dsn.Passwd, dsn.DBName = user, password, strings.Trim(u.Path, "/")
	dsn.Addr = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	if socket != "" {
		dsn.Net, dsn.Addr = "unix", socket
	}
	if dsn.DBName == "" {
		return nil, c, errors.New("the URL names no database: write mysql://user:password@host/database")
	}
	dsn.TLS = tlsConfig // if nil, the driver makes one for this address from the parameter tls
	dsn.Timeout = cmp.Or(dsn.Timeout, remote.Timeout/2)
	dsn.Logger = &mysql.NopLogger{} // the default prints what it also returns
	connector, err := mysql.NewConnector(dsn)
	return connector, c, err
}

// parseParams returns a URL's parameters under the names that this package uses.
func parseParams(query string) (url.Values, error) {
	given, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("the URL's parameters are malformed")
	}
	params := url.Values{}
	for name, values := range given {
		if alias, found := aliases[name]; found {
			name = alias
		}
		switch value := values[len(values)-1]; {
		case name == "" || name == "password" && value == "":
		case !settingName.MatchString(name) || value == "":
			// This could be the rest of a password with & in it.
			return nil, errors.New("the URL has a parameter that is unknown or has no value")
		case name == "strict":
			return nil, errors.New("the URL parameter strict is not supported")
		case params.Has(name) && params.Get(name) != value:
			return nil, fmt.Errorf("the URL gives the parameter %s twice, under different names", name)
		default:
			params.Set(name, value)
		}
	}
	return params, nil
}
