package advice

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// A Command is one of waybill's command lines. Its methods return a new one.
type Command struct {
	name      string
	arguments []string
	flags     []report.Flag
}

// Repeat returns the command of an invocation, with only the flags that say which job it is and how it runs.
// It reports false if no such command could have been typed.
func Repeat(v *report.Invocation) (Command, bool) {
	if v == nil || flagsOf[form{v.Command, len(v.Arguments)}] == nil {
		return Command{}, false
	}
	return Command{arguments: v.Arguments, flags: v.Flags}.As(v.Command), true
}

// As returns another command on the same job, with the flags that both have.
func (c Command) As(name string) Command {
	known := flagsOf[form{name, len(c.arguments)}]
	c.name = name
	return c.keeping(func(f report.Flag) bool { return slices.Contains(known, f.Name) })
}

// AsCopy is As for the command that copies the job.
func (c Command) AsCopy() Command {
	if len(c.arguments) == 1 {
		return c.As("run")
	}
	return c.As("copy")
}

func (c Command) keeping(keep func(report.Flag) bool) Command {
	c.flags = slices.DeleteFunc(slices.Clone(c.flags), func(f report.Flag) bool { return !keep(f) })
	return c
}

// With gives a flag a value in place of any that it had. An empty value takes the flag away.
func (c Command) With(name, value string) Command {
	c = c.keeping(func(f report.Flag) bool { return f.Name != name })
	if value != "" {
		c.flags = append(c.flags, report.Flag{Name: name, Value: value})
	}
	return c
}

// On turns a switch on.
func (c Command) On(name string) Command { return c.With(name, "true") }

// Of names the scheduled work that the command is about, which a run may have had from its environment.
func (c Command) Of(id report.Identity) Command {
	return c.With("task-id", id.TaskID).With("schedule-time", id.ScheduleTime).With("sync", id.Sync)
}

// Value returns a flag's, or "".
func (c Command) Value(name string) string {
	for _, f := range slices.Backward(c.flags) {
		if f.Name == name {
			return f.Value
		}
	}
	return ""
}

// Follows reports whether a command has the arguments of another, and those of its flags that it could have.
func (c Command) Follows(earlier Command) bool {
	strict := func(c Command) []report.Flag {
		return c.keeping(func(f report.Flag) bool { return !slices.Contains(looseFlags, f.Name) }).sortedFlags()
	}
	return slices.Equal(c.arguments, earlier.arguments) && slices.Equal(strict(c), strict(earlier.As(c.name)))
}

func (c Command) sortedFlags() []report.Flag {
	order := slices.Concat(flagsOf[form{c.name, len(c.arguments)}], addedFlags)
	return slices.SortedStableFunc(slices.Values(c.flags), func(a, b report.Flag) int {
		return slices.Index(order, a.Name) - slices.Index(order, b.Name)
	})
}

// Step spells the command for a shell, with the reason to type it.
func (c Command) Step(why string) Step {
	var line shellLine
	line.add("waybill", c.name)
	names := []string{"FROM", "TO"}
	if len(c.arguments) == 1 {
		names = []string{"JOB_FILE"}
	}
	for i, argument := range c.arguments {
		if strings.HasPrefix(argument, "-") { // which would be taken for a flag
			argument = "./" + argument
		}
		line.addHiding(names[i], argument)
	}
	for _, f := range c.sortedFlags() {
		line.addFlag(f)
	}
	return line.step(why)
}
