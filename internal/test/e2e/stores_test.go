package e2e

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestS3CredentialsFromTheEnvironmentOrTheProfile(t *testing.T) {
	u, l := parallelUser(t), testserver.S3(t)
	in, url := u.write("in.csv", "id\n1\n"), l.Config.URL(l.Path("a.csv"))
	u.env = []string{"AWS_ENDPOINT_URL=" + l.Config.Endpoint}
	u.waybill("copy", in, url).exits(1, "Access Denied")
	u.write(".aws/credentials",
		fmt.Sprintf("[etl]\naws_access_key_id = %s\naws_secret_access_key = %s\n", l.Config.User, testserver.Password))
	u.env = append(u.env, "AWS_PROFILE=etl")
	u.copy(in, url).verified(1)
	u.env = append(u.env, "AWS_ACCESS_KEY_ID="+l.Config.User, "AWS_SECRET_ACCESS_KEY=Fig-8-example")
	u.waybill("copy", url, "a.db").exits(1, "signature")
}

func TestLoginsAndHostKeys(t *testing.T) {
	u, sftp, ftp := parallelUser(t), testserver.RcloneSFTP(t), testserver.RcloneFTP(t)
	in := u.write("in.csv", "id\n1\n")
	url, _, _ := strings.Cut(sftp.URL("a.csv"), "?")
	unknown := u.waybill("copy", in, url).exits(1, "is not known", "ssh-keyscan")
	u.copy(in, url+"?hostKey="+regexp.MustCompile(`SHA256:\S+`).FindString(unknown.output())).verified(1)
	u.waybill("copy", in, url+"?hostKey=SHA256:other").exits(1, "not the hostKey")
	known, _ := os.ReadFile(sftp.Config.KnownHosts)
	other, _ := os.ReadFile(testserver.SFTP(t).Config.KnownHosts)
	u.write(".ssh/known_hosts", strings.Fields(string(known))[0]+" "+strings.SplitN(string(other), " ", 2)[1])
	u.waybill("copy", in, url).exits(1, "may be another server")
	u.write(".ssh/known_hosts", string(known))
	u.copy(url, ftp.URL("a.orc")).verified(1)
	u.waybill("copy", in, strings.Replace(url, testserver.Password, "Fig/8-example", 1)).exits(1, "unable to authenticate")
	u.waybill("copy", in, strings.Replace(ftp.URL("a.csv"), testserver.Password, "Fig-8-example", 1)).exits(1, "530")

	secure := testserver.FTP(t)
	url = strings.Replace(secure.URL("a.parquet"), "ftp:", "ftps:", 1)
	u.waybill("copy", in, url).exits(1, "certificate")
	u.env = []string{"SSL_CERT_FILE=" + secure.Certificate()}
	u.copy(in, url).verified(1)
}

func TestKerberosAndANameNodeThatFailsOver(t *testing.T) {
	u := parallelUser(t)
	l, failOver := testserver.SecureHDFS(t)
	keys := fmt.Sprintf(`defaultFS: "hdfs://lake", path: %q, fileName: "part", writeMode: "truncate", fileType: "orc", haveKerberos: true, hadoopConfig: %s`, l.Folder, encode(l.Config.Hadoop))
	u.waybill("run", u.job(counter("1"), plugin("hdfswriter", keys))).exits(1, "no ticket from kinit")
	writer := plugin("hdfswriter", keys,
		fmt.Sprintf("kerberosKeytabFilePath: %q, kerberosPrincipal: %q", l.Config.Keytab, l.Config.Principal))
	u.retryFor = "2m"
	o := u.freeze("commit.after", 2, u.running(u.job(counter("1000"), writer), "--commit-rows", "200", "--dialect", "datax")...)
	failOver()
	o.thaw().parsed().verified(1000)
	equal(t, "files", len(l.Files("")), 5)
}

// Cuts fall on every kind of request, as they come by the count of pieces of traffic.
func TestAStoreThatKeepsBreaking(t *testing.T) {
	eachDestination(t, func(d destination) bool { return d.lake != nil }, func(t *testing.T, d destination) {
		r := newTrial(t, d, 1000)
		if r.lake.Config.Protocol == store.Disk {
			return
		}
		var cuts atomic.Int64
		direct, pieces := r.lake, 0
		r.lake = direct.Behind(func(toServer bool, _ []byte) testserver.Fate {
			pieces++
			if pieces > 60 && pieces%173 == 0 && cuts.Add(1) <= 6 {
				return map[bool]testserver.Fate{true: testserver.CutAfter, false: testserver.Cut}[toServer]
			}
			return testserver.Pass
		})
		r.through(nil)
		r.lake = direct
		o := r.again()
		if strings.Contains(o.output(), "receipts stay in the target") {
			o = r.again()
		}
		r.check(o)
		if cuts.Load() == 0 {
			t.Error("no connection was cut")
		}
	})
}

func TestAKilledUploadIsAborted(t *testing.T) {
	u, l := parallelUser(t), testserver.S3(t)
	reader := plugin("streamreader", `column: [{type: "string", random: "1000,1000"}], sliceRecordCount: [30000]`)
	killed := u.start(u.running(u.job(reader, intoLake(l, format.Delimited), "speed: {bytes: 4000000}"), "--sync", "s")...)
	eventually(t, "an upload in parts", func() bool { return len(l.Uploads()) > 0 })
	killed.signal(syscall.SIGKILL).wait()
	u.run(u.job(reader, intoLake(l, format.Delimited)), "--sync", "s").verified(30_000)
	equal(t, "uploads and files", fmt.Sprint(l.Uploads(), len(l.Files(""))), "[] 1")
}

func TestFilesAbandonedForAWeekAreRemoved(t *testing.T) {
	u := parallelUser(t)
	file := u.job(counter("3"), intoCSV())
	u.crash("copied", 1, u.running(file, tonight...)...)
	u.run(file).verified(3)
	hidden := u.list("out/.waybill-*")
	equal(t, "hidden folders", len(hidden), 1)
	for _, name := range slices.Concat(u.list(path.Join(hidden[0], "*")), u.list(path.Join(hidden[0], "*/*"))) {
		if err := os.Chtimes(u.path(name), time.Time{}, time.Now().AddDate(0, 0, -8)); err != nil {
			t.Fatal(err)
		}
	}
	u.run(file).verified(3).exits(0, "over a week ago")
	equal(t, "hidden folders", len(u.list("out/.*")), 0)
}
