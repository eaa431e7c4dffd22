package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"strings"
	"time"

	hs2 "github.com/beltran/gohive/hiveserver"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/connector/store/hdfs"
)

// A serverAddress is how a job reaches a HiveServer2.
type serverAddress struct {
	address, database string
	user              string
	password          secret.Password
	// principal is the server's, if it uses Kerberos.
	principal      string
	noSASL, secure bool
	// settings are the session's, in the server's spelling.
	settings map[string]string
	hadoop   store.Config
}

var jdbcURL = regexp.MustCompile(`^(?i)jdbc:hive2://([^/;?#]+)(?:/(\w*))?((?:;[^?#]*)?)(?:\?([^#]*))?(?:#(.*))?$`)

// parseServer reads a JDBC URL, and the keys beside it that say how to log in.
func parseServer(url, parameter config.Node) *serverAddress {
	s := &serverAddress{hadoop: files.ParseHadoop(parameter), settings: map[string]string{}}
	s.user, s.password = parameter.Get("username").Filled(), secret.Password(parameter.Get("password").Text())
	parameter.Allow("defaultFS") // as Hive gives whole URLs
	parts := jdbcURL.FindStringSubmatch(url.Phrase().Text)
	if parts == nil {
		url.Refuse("expected a URL such as jdbc:hive2://host:10000/database")
		return s
	}
	s.address, s.database = withPort(parts[1], "10000"), strings.ToLower(cmp.Or(parts[2], "default"))
	for prefix, list := range map[string]string{"set:hiveconf:": parts[4], "set:hivevar:": parts[5]} {
		for _, setting := range config.ParseQuery(strings.ReplaceAll(list, ";", "&"), url.File.Secrets) {
			s.settings[prefix+setting.Name] = setting.Value
		}
	}
	for name, option := range config.ParseQuery(strings.ReplaceAll(parts[3], ";", "&"), url.File.Secrets) {
		if !s.setOption(name, option.Value) {
			url.Fail("waybill does not support this value of the option %s; it reaches one HiveServer2 by name, in binary mode", option.Name)
		}
	}
	return s
}

func (s *serverAddress) setOption(name, value string) (supported bool) {
	switch name {
	case "principal":
		s.principal, s.hadoop.Kerberos = value, true
	case "user":
		s.user = cmp.Or(s.user, value)
	case "password":
		s.password = cmp.Or(s.password, secret.Password(value))
	case "auth":
		s.noSASL = strings.EqualFold(value, "noSasl")
	case "ssl":
		s.secure = strings.EqualFold(value, "true")
	case "transportmode":
		return strings.EqualFold(value, "binary")
	case "hive.server2.proxy.user":
		s.settings[name] = value
	default:
		return name == "fetchsize" || name == "retries" || name == "saslqop" && value == "auth"
	}
	return true
}

func withPort(host, port string) string {
	if _, _, err := net.SplitHostPort(host); err != nil {
		return host + ":" + port
	}
	return host
}

func (s *serverAddress) String() string { return "hive2://" + s.address + "/" + s.database }

// A server runs statements on a HiveServer2. It closes a session when its connection ends.
type server struct {
	store.Pool[*serverSession]
	name string
}

type serverSession struct {
	*hs2.TCLIServiceClient
	handle *hs2.TSessionHandle
}

func newServer(s *serverAddress) *server {
	opened := &server{name: s.database}
	opened.Server, opened.Patience, opened.LogIn, opened.Explain = "hive2://"+s.address, config.ConnectTimeout, s.logIn, explainTransport
	return opened
}

func (s *serverAddress) logIn(link *store.Link) (*serverSession, error) {
	user, password := cmp.Or(s.user, "anonymous"), cmp.Or(string(s.password), "anonymous") // as Hive's driver has them
	logIn := withPassword(user, password)
	if s.noSASL {
		logIn = nil
	} else if s.principal != "" {
		who, err := hdfs.LogIn(&s.hadoop)
		if err != nil {
			return nil, err
		}
		logIn = withKerberos(who.Kerberos, s.principal, s.address)
	}
	client, err := dial(link, s.address, s.secure, logIn)
	if err != nil {
		return nil, err
	}
	session := &serverSession{TCLIServiceClient: hs2.NewTCLIServiceClient(client)}
	request := &hs2.TOpenSessionReq{ClientProtocol: hs2.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V6, Configuration: maps.Clone(s.settings)}
	request.Username, request.Configuration["use:database"] = &user, s.database
	opened, err := session.OpenSession(context.Background(), request) // which ends with the link
	if err := failure(opened, err); err != nil {
		return nil, err
	}
	session.handle, link.Patience = opened.SessionHandle, longestCall
	return session, nil
}

// A statementError is a HiveServer2's refusal.
type statementError struct {
	code    int32
	message string
}

func (e *statementError) Error() string {
	message, _, _ := strings.Cut(e.message, "\n") // a stack trace may follow
	return message
}

// Is knows Hive's code for a missing table.
func (e *statementError) Is(target error) bool {
	return target == connector.ErrNoTable && e.code == 10001
}

// failure returns the error of a call, or else the one in its answer.
func failure(answer interface{ GetStatus() *hs2.TStatus }, err error) error {
	if err != nil {
		return err
	}
	if status := answer.GetStatus(); status.StatusCode > hs2.TStatusCode_STILL_EXECUTING_STATUS {
		return &statementError{status.GetErrorCode(), cmp.Or(status.GetErrorMessage(), "the server has lost the session")}
	}
	return nil
}

// A result is that of a statement which has finished.
type result struct {
	session *serverSession
	handle  *hs2.TOperationHandle
}

// run gives use the result of a statement. Its errors name a table, unless that is "".
func (s *server) run(ctx context.Context, table, statement string, use func(result) error) error {
	return s.Do(ctx, strings.TrimSuffix("/"+s.name+"/"+table, "/"), func(session *serverSession) error {
		begun, err := session.ExecuteStatement(ctx, &hs2.TExecuteStatementReq{SessionHandle: session.handle, Statement: statement, RunAsync: true})
		if err := failure(begun, err); err != nil {
			return err
		}
		r := result{session, begun.OperationHandle}
		err = r.wait(ctx)
		if err == nil && use != nil {
			err = use(r)
		}
		if err != nil {
			return err // the session is not used again, and its end closes the statement
		}
		return failure(session.CloseOperation(ctx, &hs2.TCloseOperationReq{OperationHandle: r.handle}))
	})
}

// wait fails unless the statement has finished, or comes to.
func (r result) wait(ctx context.Context) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		status, err := r.session.GetOperationStatus(ctx, &hs2.TGetOperationStatusReq{OperationHandle: r.handle})
		if err := failure(status, err); err != nil {
			return err
		}
		switch state := status.GetOperationState(); state {
		case hs2.TOperationState_FINISHED_STATE:
			return nil
		case hs2.TOperationState_INITIALIZED_STATE, hs2.TOperationState_PENDING_STATE, hs2.TOperationState_RUNNING_STATE:
		default:
			return &statementError{status.GetErrorCode(), cmp.Or(status.GetErrorMessage(), fmt.Sprint("the statement ended in ", state))}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

var errMalformedRows = errors.New("the server's rows are malformed")

// each gives use the rows, a few at a time. The server's word that it has no more cannot be trusted, so the end is an empty batch.
func (r result) each(ctx context.Context, rowsAtOnce int, use func(columns []resultColumn, rows int) error) error {
	for {
		fetched, err := r.session.FetchResults(ctx, &hs2.TFetchResultsReq{OperationHandle: r.handle, MaxRows: int64(rowsAtOnce)})
		if err := failure(fetched, err); err != nil {
			return err
		}
		if fetched.Results == nil || len(fetched.Results.Columns) == 0 {
			return errMalformedRows
		}
		columns := make([]resultColumn, len(fetched.Results.Columns))
		for i, c := range fetched.Results.Columns {
			columns[i] = resultColumnOf(c)
			if columns[i].rows != columns[0].rows {
				return errMalformedRows
			}
		}
		if columns[0].rows == 0 {
			return nil
		}
		if err := use(columns, columns[0].rows); err != nil {
			return err
		}
	}
}

// texts returns the rows of a statement, with "" for NULL.
func (s *server) texts(ctx context.Context, table, statement string) (all [][]string, _ error) {
	err := s.run(ctx, table, statement, func(r result) error {
		return r.each(ctx, 1000, func(columns []resultColumn, rows int) error {
			for row := range rows {
				texts := make([]string, len(columns))
				for i := range columns {
					texts[i] = columns[i].at(row).String()
				}
				all = append(all, texts)
			}
			return nil
		})
	})
	return all, err
}
