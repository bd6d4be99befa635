package record

// The columns of a table of pairs. LeftColumn and RightColumn contain the names of the two players.
const (
	LeftColumn             = "left"
	RightColumn            = "right"
	WinnerColumn           = "winner"             // "left", "right", Tie, or None if the verdict is lost
	ConsistentColumn       = "consistent"         // whether both orders produced the same verdict
	WinnerLeftFirstColumn  = "winner_left_first"  // the verdict when the judge read the left answer first
	WinnerRightFirstColumn = "winner_right_first" // the verdict when the judge read the right answer first
	LeftLengthColumn       = "left_length"        // in characters, without inline reasoning
	RightLengthColumn      = "right_length"
)

// Tie is the value of WinnerColumn if neither player wins.
const Tie = "tie"
