package record

// A Cause is a class of dirty row.
type Cause string

// The causes, which FlinkX counts apart.
const (
	CauseNull       Cause = "null"
	CauseDuplicate  Cause = "duplicate"
	CauseConversion Cause = "conversion"
	CauseOther      Cause = "other"
)
