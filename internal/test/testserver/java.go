package testserver

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Zone is the one in which Hive, Spark, Presto and DuckDB run, so that no shift of a time goes unseen.
const Zone = "Asia/Shanghai"

//go:embed java
var javaSources embed.FS

var quickJava = []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}

// jars returns a class path of the folders that match some patterns.
func jars(patterns ...string) (string, error) {
	var folders []string
	for _, pattern := range patterns {
		folder, err := tool(pattern)
		if err != nil {
			return "", err
		}
		folders = append(folders, filepath.Join(folder, "*"))
	}
	return strings.Join(folders, string(os.PathListSeparator)), nil
}

// sparkJars also have Hadoop 3's client, and all that Hive needs besides its own jars.
const sparkJars = "pyspark-3.*/pyspark/jars"

// java8 compiles the classes in the folder java, and returns the command line that runs
// a class with its settings in the server's folder, and listening only on loopback.
func (s *server) java8(flags []string, patterns ...string) ([]string, error) {
	java, err := tool("openjdk-8*/bin/java")
	classes, missing := jars(patterns...)
	spark, noSpark := jars(sparkJars)
	if err := errors.Join(err, missing, noSpark); err != nil {
		return nil, err
	}
	classes = s.folder + string(os.PathListSeparator) + classes
	err = os.CopyFS(s.folder, javaSources)
	if err == nil {
		err = run(exec.CommandContext(context.Background(), java+"c", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", spark, "-d", s.folder,
			s.path("java/Loopback.java"), s.path("java/Shell.java")))
	}
	own := []string{"-Xmx1g", "-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true", "-Duser.timezone=" + Zone, "-Djava.io.tmpdir=" + s.folder}
	return slices.Concat([]string{java}, quickJava, own, flags, []string{"-cp", classes, "Loopback"}), err
}

// javaEnvironment lets Java name files in any language.
var javaEnvironment = []string{"LC_ALL=C.UTF-8"}

// writeSite writes settings in Hadoop's form.
func (s *server) writeSite(name string, settings map[string]string) error {
	site := []byte("<configuration>")
	for name, value := range settings {
		site = fmt.Appendf(site, "<property><name>%s</name><value>%s</value></property>", name, value)
	}
	return s.write(name, string(site)+"</configuration>")
}
