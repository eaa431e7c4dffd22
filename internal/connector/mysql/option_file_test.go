package mysql

import "testing"

func TestAnOptionIsReadAsTheMySQLClientReadsIt(t *testing.T) {
	for lines, want := range map[string]string{
		`password = a;b=c # comment`:            "a;b=c",
		`password="a#b " # comment`:             "a#b ",
		`password='a"b'`:                        `a"b`,
		`password="a\"#b"`:                      `a"#b`,
		`password=a\sb\\c\d\`:                   `a b\c\d\`,
		"password=`a":                           "`a",
		"password=%(user)s\nuser=etl":           "%(user)s",
		"password=old\r\npassword=true\r\n":     "true",
		"password":                              "",
		"!includedir /etc\nquick\npassword=a":   "a",
		"password=a\n[mysqldump]\npassword=b":   "a",
		"password=a\n[x]\n[CLIENT]\npassword=b": "b",
	} {
		got, err := parseOptions("# a=b\n[client]\n" + lines)
		if err != nil || string(got.password) != want {
			t.Errorf("%s gives %q and %v, want %q", lines, string(got.password), err, want)
		}
	}
}
