package mathexpr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func matchTexts(target, answer string) (bool, error) {
	expected, targetErr := ParseExpression(target)
	actual, answerErr := ParseExpression(answer)
	if err := errors.Join(targetErr, answerErr); err != nil {
		return false, err
	}
	return MatchAnswer(expected, actual, Tolerance{})
}

// equivalentFormats are pairs of notations for one value, which changes with each of the three positive arguments.
var equivalentFormats = [][2]string{
	{`\frac{%[1]d}{%[2]d} + %[3]d`, `(%[1]d + %[2]d*%[3]d)/%[2]d`},
	{`%[1]d\sqrt{%[2]d} - %[3]d`, `-%[3]d + sqrt(%[1]d^2 * %[2]d)`},
	{`\frac{%[1]d\pi}{%[2]d} + %[3]di`, `%[3]d i + π·%[1]d/%[2]d`},
	{`(x + %[1]d)(%[2]dx - %[3]d)`, `%[2]dx^2 + (%[1]d \cdot %[2]d - %[3]d)x - %[1]d \cdot %[3]d`},
	{`y = \frac{%[1]d}{%[2]d}x + %[3]d`, `%[2]dy - %[1]dx = %[2]d \times %[3]d`},
	{`(%[1]d, -%[2]d, %[3]d)`, `\begin{pmatrix} %[1]d \\ -%[2]d \\ %[3]d \end{pmatrix}`},
	{`\{%[1]d, -%[2]d, %[3]d.5\}`, `x = -%[2]d, x = %[3]d\frac12 \text{ or } x = %[1]d`},
	{`[-%[1]d, %[2]d) \cup (100%[3]d, \infty)`, `x > 100%[3]d \text{ or } -%[1]d \le x < %[2]d`},
	{`%[1]d \cdot 10^{-%[2]d} + %[3]d`, `%[3]d + %[1]de-%[2]d`},
	{`2^{%[1]d00} + \ln %[2]d + %[3]d`, `%[3]d + 4^{50 \cdot %[1]d} - \ln(1/%[2]d)`},
	{`\frac{%[1]d \pm \sqrt{%[2]d}}{%[3]d}`, `(%[1]d - √%[2]d)/%[3]d, (%[1]d + √%[2]d)/%[3]d`},
	{`e^{-%[1]dt} \sin(%[2]dt) / %[3]d`, `\frac{\sin %[2]dt}{%[3]d \exp(%[1]dt)}`},
	{`\lfloor n/%[1]d \rfloor + %[2]d^n + %[3]d`, `%[3]d + %[2]d^{n} - \lceil -n/%[1]d \rceil`},
	{`%[1]d.%[2]d%[3]d1 \text{ km}`, `%[1]d.%[2]d%[3]d1 \times 1000 \text{ meters}`},
}

func TestMatchAnswer_SeparatesGeneratedEqualAndUnequalPairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, formats := range equivalentFormats {
		t.Run(formats[0], func(t *testing.T) {
			for range 50 {
				args := []any{2 + random.IntN(20), 2 + random.IntN(20), 2 + random.IntN(20)}
				target := fmt.Sprintf(formats[0], args...)
				for _, expected := range []bool{true, false} {
					answer := fmt.Sprintf(formats[1], args...)
					if isEqual, err := matchTexts(target, answer); isEqual != expected || err != nil {
						t.Fatalf("%s and %s: got %v and %v, expected %v", target, answer, isEqual, err, expected)
					}
					index := random.IntN(len(args))
					args[index] = args[index].(int) + 1
				}
			}
		})
	}
}

var oversizedTexts = []string{
	`9^{9^{9^9}}`, `1000000!`, `1e999999999`, `\sum_{k=1}^{10^{12}} k`, `\prod_{k=1}^{10^{6}} 9^{9999}`, `\binom{10^{900}}{4000}`, `\tan(\pi/2)`,
	`\sin(10^{30})`, `e^{e^{100}}`, strings.Repeat("(", 2000) + "1" + strings.Repeat(")", 2000), strings.Repeat("1+", 5000) + "1",
	strings.Repeat(`\sqrt`, 500) + "2", strings.Repeat("2^", 1000) + "2", strings.Repeat("-", 4000) + "1", strings.Repeat(`\text{`, 500) + strings.Repeat("}", 500),
	strings.Repeat("[[1,2],[3,4]]", 100), strings.Repeat("4000!/4001!+", 300) + "1",
}

func TestMatchAnswer_ReturnsErrorBeyondLimits(t *testing.T) {
	for _, text := range oversizedTexts {
		if isEqual, err := matchTexts("1", text); isEqual || err == nil {
			t.Errorf("%.40s: got %v and no error, expected an error", text, isEqual)
		}
	}
}

func TestMatchAnswer_IsReflexiveForRandomTokens(t *testing.T) {
	tokens := strings.Fields(`1 0 25 .5 1 2 x y n e i x ( ) ( ) [ ] { } \{ \} , , = = < \ge \ne \in + - * / ^ _ | ! : % ° \pm \cup \frac \sqrt \sin
		\log \infty \approx \emptyset \mathbb{R} \text{cm} \text{or} odd (1,2) [0,1) x=1 [[1,2],[3,4]] \{1,2\} \sum_{k=1}^n`)
	random := rand.New(rand.NewPCG(3, 4))
	previous := &Expression{[]*node{newInteger(1)}}
	for range 20_000 {
		text := ""
		for range 1 + random.IntN(6) {
			text += tokens[random.IntN(len(tokens))] + " "
		}
		expression, err := ParseExpression(text)
		if err != nil {
			continue
		}
		if isEqual, err := MatchAnswer(expression, expression, Tolerance{}); !isEqual {
			t.Errorf("%s: got unequal to itself and %v, expected equal", text, err)
		}
		if _, err := MatchAnswer(previous, expression, Tolerance{}); err != nil && !errors.Is(err, ErrLimit) {
			t.Errorf("%s: got %v, expected nil or ErrLimit", text, err)
		}
		previous = expression
	}
}

func FuzzMatchAnswer(f *testing.F) {
	for _, formats := range equivalentFormats {
		f.Add(fmt.Sprintf(formats[0], 2, 3, 5), fmt.Sprintf(formats[1], 2, 3, 5))
	}
	f.Add(`\{x \mid |x| \ne 1\}`, `\mathbb{R} - \{\pm 1\}`)
	f.Add(`\begin{cases} x &= 1 \\ y &= 2 \end{cases}`, `(x, y) = (1, 2)`)
	f.Add(`\sum_{k=1}^{n} \binom{n}{k} 0.1\overline{6}`, `\log_2 3! : 5\% \approx 12_3 m/s^2`)
	f.Fuzz(func(t *testing.T, target, answer string) {
		first, _ := matchTexts(target, answer)
		if second, _ := matchTexts(target, answer); first != second {
			t.Errorf("repeated comparison: got %v, expected %v", second, first)
		}
		if isEqual, err := matchTexts(answer, answer); err == nil && !isEqual {
			t.Errorf("%q: got unequal to itself, expected equal", answer)
		}
	})
}
