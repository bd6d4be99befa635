package record

// The roles of a call. They are part of its key in the store, and never change.
const (
	RoleArm      = "arm"
	RoleProbe    = "probe"
	RoleJudge    = "judge"
	RoleReviewer = "reviewer"
	RoleProgram  = "program"
	RoleUser     = "user" // a simulated user
	RoleTool     = "tool" // an MCP server or a sandbox
)

// Columns that running arms adds to those of a Record.
const (
	RoleColumn          = "role"           // RoleArm or RoleProbe
	SimulatedUserColumn = "simulated_user" // the model of the simulated user
	OpeningLengthColumn = "opening_length" // the number of messages in the transcript that precede the model's first reply
	RestartsColumn      = "restarts"       // the number of times that the conversation restarted
	StepsColumn         = "steps"          // the number of calls to the model; None for an agent
	SettingsNoteColumn  = "settings_note"  // why the effective settings differ from the requested ones
)
