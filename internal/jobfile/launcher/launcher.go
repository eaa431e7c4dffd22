// Package launcher reads the command lines of datax.py, flinkx and chunjun.
package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/jobfile"
)

// A Line is what a peer's command line says.
type Line struct {
	// DataX is set for datax.py's form, and not for FlinkX's or ChunJun's.
	DataX bool
	// Dialect is the one that the flags show, if they show any.
	Dialect config.Dialect
	Job     string
	JobName string
	// Variables are the -p values, and Parameters the other arguments.
	Variables  map[string]string
	Parameters params.Set
	// MaxRows is chunjun.dirty-data.max-rows.
	MaxRows *int64
	// Own has waybill's own flags, which may be mixed in.
	Own []string
	// Notes say what has no effect.
	Notes []string
	// Template, if set, is to be printed instead of running anything.
	Template string

	ignored []string
}

// OwnFlag reports whether --name is a flag of `waybill run`.
type OwnFlag func(name string) (known, takesValue bool)

// Detect reports whether the arguments are a peer's, as opposed to a command's.
func Detect(args []string, own OwnFlag, isCommand func(string) bool) bool {
	for i := 0; i < len(args); i++ {
		name, _, glued := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch known, takesValue := own(name); {
		case !strings.HasPrefix(args[i], "-"):
			// A mistyped command is better told so than that there is no such file.
			_, err := os.Stat(args[i])
			return !isCommand(args[i]) && (err == nil || strings.ContainsAny(args[i], `./\`))
		case slices.Contains([]string{"h", "help", "version"}, name):
			return false
		case !known && args[i] != "-v":
			return true
		case takesValue && !glued:
			i++
		}
	}
	return false
}

// An argument is a flag with its value, or a value alone.
type argument struct {
	name, value string
	// long is set if the flag has two dashes, as waybill's own do.
	long bool
}

var (
	flagLike = regexp.MustCompile(`^--?[A-Za-z][\w-]*$`)
	// datax.py's one-letter flags may have their value attached.
	gluedFlag = regexp.MustCompile(`(?s)^-([pj])(-.*|\s.*|\w+=.*)$`)
)

// Parse reads a line for which [Detect] is true. With an error, it still returns all that it understood.
func Parse(args []string, own OwnFlag) (*Line, error) {
	l := &Line{Variables: map[string]string{}, Parameters: params.Set{}}
	l.DataX = !slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "-job" || name == "--job"
	})
	arguments := l.split(args, own)
	var err error
	if l.DataX {
		err = l.readDataX(arguments)
	} else {
		err = l.readFlink(arguments)
	}
	if err == nil && l.Job == "" && l.Template == "" {
		err = errors.New("no job file is given; see `waybill --help`")
	}
	if len(l.ignored) > 0 {
		l.Notes = append(l.Notes,
			"no effect, as waybill needs no JVM or cluster and runs the job here: "+strings.Join(l.ignored, ", "))
	}
	return l, err
}

func (l *Line) split(args []string, own OwnFlag) []argument {
	var arguments []argument
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, value, glued := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		known, takesValue := own(name)
		switch match := gluedFlag.FindStringSubmatch(arg); {
		case !strings.HasPrefix(arg, "-"):
			name, value = "", arg
		case known && strings.HasPrefix(arg, "--") || arg == "-v":
			l.Own = append(l.Own, arg)
			if takesValue && !glued && i+1 < len(args) {
				i++
				l.Own = append(l.Own, args[i])
			}
			continue
		case l.DataX && match != nil:
			name, value = match[1], match[2]
		case glued || i+1 == len(args) || l.DataX && (name == "d" || name == "debug"):
		case !flagLike.MatchString(args[i+1]) || name == "j" || name == "jvm":
			// An unset shell variable leaves a flag with no value, so the next word may be another flag.
			i++
			value = args[i]
		}
		arguments = append(arguments, argument{name, value, strings.HasPrefix(arg, "--")})
	}
	return arguments
}

var sharedParameters = []string{params.TaskID, params.ScheduleTime, params.Sync, params.AppID, params.ReportPath}

func (l *Line) readDataX(arguments []argument) error {
	var reader, writer string
	var first error
	for _, a := range arguments {
		switch a.name {
		case "":
			if l.Job != "" {
				first = cmp.Or(first, errors.New("more than one job file is given; "+
					`several variables go in one quoted value, as in -p "-Da=1 -Db=2"`))
				continue
			}
			l.Job = a.value
			continue
		case "p", "params":
			first = cmp.Or(first, ParseVariables(a.value, true, l.Variables))
			if !isDataXForm(a.value) {
				continue
			}
		case "j", "jvm":
			first = cmp.Or(first, parseProperties(a.value, l.Variables))
			l.ignored = append(l.ignored, "--jvm (but for its -D values)")
		case "loglevel":
			l.Own = append(l.Own, "--log-level", a.value)
		case "jobid":
			l.Parameters.Put(a.name, a.value)
		case "m", "mode", "d", "debug":
			l.Parameters.Put(a.name, a.value)
			l.ignored = append(l.ignored, "-"+a.name)
		case "r", "reader":
			reader = a.value
		case "w", "writer":
			writer = a.value
		default:
			if !slices.Contains(sharedParameters, a.name) {
				first = cmp.Or(first, fmt.Errorf("unknown flag -%s, and no -job; see `waybill --help`", a.name))
				continue
			}
			l.Parameters.Put(a.name, a.value)
			continue
		}
		l.Dialect = config.DataX
	}
	if first != nil || reader == "" && writer == "" {
		return first
	}
	var err error
	l.Template, err = jobfile.Outline(reader, writer)
	return err
}
