package record

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A plus sign that went through URL decoding is a space.
var fixedZone = regexp.MustCompile(`^(?:GMT|UTC)?([-+ ])(\d{1,2}):?(\d\d)?$`)

// javaZones are the short ids that Java knows and the zone database does not.
var javaZones = map[string]string{"CTT": "Asia/Shanghai", "JST": "Asia/Tokyo", "PST": "America/Los_Angeles", "Z": "UTC"}

// ParseZone reads a zone as Java names it: Asia/Shanghai, GMT+8 or +08:00.
func ParseZone(name string) (*time.Location, error) {
	if match := fixedZone.FindStringSubmatch(name); match != nil {
		hours, _ := strconv.Atoi(match[2])
		minutes, _ := strconv.Atoi(match[3])
		offset := hours*3600 + minutes*60
		if match[1] == "-" {
			offset = -offset
		}
		if hours <= 18 && minutes < 60 {
			return time.FixedZone(strings.Replace(name, " ", "+", 1), offset), nil
		}
	}
	if full, ok := javaZones[name]; ok {
		name = full
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("unknown time zone %q; write it like Asia/Shanghai or GMT+8", name)
	}
	return zone, nil
}
