package display

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"evalsh/internal/textfmt"
)

// renderLaTeX returns a tabular environment that requires only the booktabs package.
func renderLaTeX(columns []formattedColumn) string {
	escape := func(cell string, isNumber bool) string {
		if isNumber {
			return strings.NewReplacer("-", "$-$", "+", "$+$", "<", "$<$").Replace(cell)
		}
		return escapeLaTeX(cell)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%% Requires \\usepackage{booktabs}.\n\\begin{tabular}{%s}\n\\toprule\n", formatAlignment(columns, "l", "r"))
	for index := range columns[0].cells {
		fmt.Fprintf(&text, "%s \\\\\n", formatRow(columns, index, " & ", escape))
		if index == 0 {
			text.WriteString("\\midrule\n")
		}
	}
	return text.String() + "\\bottomrule\n\\end{tabular}\n"
}

// latexCommands maps a character to the commands that typeset it in any font encoding.
var latexCommands = map[rune]string{
	'#': `\#`, '$': `\$`, '%': `\%`, '&': `\&`, '_': `\_`, '{': `\{`, '}': `\}`,
	'\\': `\textbackslash{}`, '^': `\texttt{\char94}`, '~': `\texttt{\char126}`,
	'<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`, '"': "\\texttt{\\char34}", '`': `\texttt{\char18}`,
	'[': `{[}`, '*': `{*}`, // at the start of a row, each would be an argument of \\
	'−': `$-$`, '≤': `$\leq$`, '≥': `$\geq$`, '≠': `$\neq$`, '≈': `$\approx$`, '∞': `$\infty$`, '→': `$\rightarrow$`,
	'α': `$\alpha$`, 'β': `$\beta$`, 'δ': `$\delta$`, 'Δ': `$\Delta$`, 'κ': `$\kappa$`, 'μ': `$\mu$`, 'σ': `$\sigma$`,
}

// portableRunes are the non-ASCII characters that pdfLaTeX typesets without a package.
const portableRunes = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĆćČčĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž–—‘’“”…¡¿£§°±·×÷€"

// escapeLaTeX returns one line of LaTeX that typesets text literally. A character that pdfLaTeX would reject appears
// as its code point there, and as itself under XeLaTeX and LuaLaTeX.
func escapeLaTeX(text string) string {
	var escaped strings.Builder
	var previous rune
	for _, r := range strings.Join(strings.Fields(textfmt.EscapeControl(text)), " ") {
		switch command, hasCommand := latexCommands[r]; {
		case hasCommand:
			escaped.WriteString(command)
		case r == previous && strings.ContainsRune("-',", r):
			escaped.WriteString("{}" + string(r)) // prevents a ligature
		case r < utf8.RuneSelf || strings.ContainsRune(portableRunes, r):
			escaped.WriteRune(r)
		default:
			fmt.Fprintf(&escaped, `{\ifdefined\Umathcode{}%c\else(U+%04X)\fi}`, r, r)
		}
		previous = r
	}
	return escaped.String()
}
