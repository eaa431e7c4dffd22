package testserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/connector/store/hdfs"
)

const realm, serviceName, hiveService = "EXAMPLE.TEST", "hdfs/localhost@" + realm, "hive/localhost@" + realm

// startKDC leaves krb5.conf in its folder, and a keytab with the keys of the services and of [User].
func startKDC() (*server, error) {
	kdc, err := tool("openssh-*/sbin/krb5kdc")
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	err = s.write("krb5.conf",
		fmt.Sprintf("[libdefaults]\n default_realm = %s\n udp_preference_limit = 1\n dns_lookup_kdc = false\n "+
			"dns_lookup_realm = false\n"+
			"[realms]\n %[1]s = {\n  kdc = %s\n }\n", realm, s.address()))
	err = errors.Join(err, s.write("kdc.conf",
		fmt.Sprintf("[realms]\n %s = {\n  kdc_listen = %s\n  kdc_tcp_listen = %[2]s\n  database_name = %s\n  "+
			"key_stash_file = %s\n }\n",
			realm, s.address(), s.path("principals"), s.path("stash"))))
	env := []string{"KRB5_CONFIG=" + s.path("krb5.conf"), "KRB5_KDC_PROFILE=" + s.path("kdc.conf")}
	steps := [][]string{{"kdb5_util", "create", "-s", "-P", Password}}
	for _, principal := range []string{serviceName, hiveService, User} {
		steps = append(steps, []string{"kadmin.local", "addprinc", "-randkey", principal},
			[]string{"kadmin.local", "ktadd", "-k", s.path("keytab"), principal})
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		cmd := exec.CommandContext(context.Background(), filepath.Join(filepath.Dir(kdc), steps[i][0]), steps[i][1:]...)
		cmd.Env = env
		err = run(cmd)
	}
	if err != nil {
		return nil, err
	}
	return s, s.launch(env, kdc, "-n")
}

// SecureHDFS returns a folder in a name service that asks for Kerberos, and whose first NameNode
// is on standby. failOver ends the second, and makes the first active.
func SecureHDFS(t testing.TB) (l *Lake, failOver func()) {
	t.Helper()
	kdc := requireLake(t, startKDC)
	l = &Lake{t: t}
	h, err := newHadoop(hadoop2)
	l.must(err)
	client := map[string]string{
		"dfs.nameservices": "lake", "dfs.ha.namenodes.lake": "a,b", "hadoop.security.authentication": "kerberos",
		"dfs.namenode.kerberos.principal": serviceName, "java.security.krb5.conf": kdc.path("krb5.conf"),
	}
	nodes := map[string]*server{}
	for _, id := range []string{"a", "b"} {
		nodes[id], err = newServer(syscall.SIGKILL)
		l.must(err)
		client["dfs.namenode.rpc-address.lake."+id], h.settings["dfs.namenode.http-address.lake."+id] = nodes[id].address(), fmt.Sprint("127.0.0.1:", l.freePort())
	}
	maps.Copy(h.settings, client)
	maps.Copy(h.settings, map[string]string{
		"fs.defaultFS":                            "hdfs://lake",
		"dfs.namenode.shared.edits.dir":           "file://" + kdc.path("edits"),
		"hadoop.proxyuser.hive.hosts":             "*",
		"hadoop.proxyuser.hive.users":             "*",
		"dfs.permissions.enabled":                 "false",
		"dfs.namenode.keytab.file":                kdc.path("keytab"),
		"dfs.datanode.keytab.file":                kdc.path("keytab"),
		"dfs.datanode.kerberos.principal":         serviceName,
		"dfs.block.access.token.enable":           "true",
		"ignore.secure.ports.for.testing":         "true",
		"hadoop.http.authentication.type":         "simple",
		"dfs.client.failover.proxy.provider.lake": "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
	})
	h.javaFlags = []string{
		"-Djava.security.krb5.conf=" + kdc.path("krb5.conf"),
		"--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
	}
	as := func(id string) map[string]string { return map[string]string{"dfs.ha.namenode.id": id} }
	l.must(os.Mkdir(kdc.path("edits"), 0o700))
	l.must(h.run(nodes["a"], nameNode, as("a"), "-format", "-force"))
	l.must(os.CopyFS(nodes["b"].path("data"), os.DirFS(nodes["a"].path("data"))))
	for id, s := range nodes {
		l.must(h.launch(s, nameNode, as(id)))
		t.Cleanup(s.crash)
	}
	activate := func(id string) {
		kinit, err := tool("openssh-*/bin/kinit")
		l.must(err)
		args, err := h.args(kdc, "tools.DFSHAAdmin", nil)
		l.must(err)
		for _, cmd := range []*exec.Cmd{
			exec.CommandContext(t.Context(), kinit, "-kt", kdc.path("keytab"), serviceName),
			exec.CommandContext(t.Context(), h.java, append(args, "-transitionToActive", "--forceactive", id)...),
		} {
			cmd.Env = []string{
				"KRB5_CONFIG=" + kdc.path("krb5.conf"), "KRB5CCNAME=" + kdc.path("tickets"),
				"PATH=" + os.Getenv("PATH"),
			}
			l.must(run(cmd))
		}
	}
	activate("b")
	config := store.Config{
		Protocol:  store.HDFS,
		Host:      "lake",
		Hadoop:    client,
		Kerberos:  true,
		Keytab:    kdc.path("keytab"),
		Principal: User + "@" + realm,
		Timeout:   store.Silence,
	}
	l.must(h.launchDataNode(config))
	return newLake(t, nodes["b"], config, hdfs.New(config), "/"), func() {
		nodes["b"].crash()
		activate("a")
	}
}

func (l *Lake) freePort() int {
	port, err := freePort()
	l.must(err)
	return port
}
