package chart

import (
	"fmt"
	"image/color"
	"strings"

	"evalsh/internal/display"
)

// themeColor is an RGB color for the light theme and one for the dark theme.
type themeColor struct{ lightColor, darkColor uint32 }

var (
	backgroundColor = themeColor{0xFFFFFF, 0x191C22}
	foregroundColor = themeColor{0x1D2330, 0xE6E8EC}
	mutedColor      = themeColor{0x646D7C, 0x9AA3B2}
	gridColor       = themeColor{0xE3E6EB, 0x2F3540}
	panelColor      = themeColor{0xF2F4F7, 0x222730}
	blueColor       = themeColor{0x2B62C9, 0x7FA9F5}
	greenColor      = themeColor{0x14775A, 0x5CCBA0}
	redColor        = themeColor{0xBE3A34, 0xF28B82}
	amberColor      = themeColor{0x946200, 0xE5B454}
	violetColor     = themeColor{0x7A4BC2, 0xB99AF0}

	blueTint  = themeColor{0xE6EEFC, 0x1F2C45}
	greenTint = themeColor{0xDFF3EA, 0x17352B}
	redTint   = themeColor{0xFCE7E5, 0x41221F}
	amberTint = themeColor{0xFBF1D9, 0x382E17}
)

func (h themeColor) getLightColor() color.Color {
	return color.RGBA{R: uint8(h.lightColor >> 16), G: uint8(h.lightColor >> 8), B: uint8(h.lightColor), A: 0xFF}
}

// getVerdictColors returns the text color and the background tint of verdict.
func getVerdictColors(verdict string) (textColor, tint themeColor) {
	switch display.GetSeverity(verdict) {
	case display.SeverityGood:
		return greenColor, greenTint
	case display.SeverityBad:
		return redColor, redTint
	case display.SeverityUnsure:
		return amberColor, amberTint
	case display.SeverityNeutral:
		return mutedColor, panelColor
	}
	return blueColor, blueTint
}

// RenderDarkCSS returns the CSS rules that recolor inline SVG plots in the dark theme.
func RenderDarkCSS() string {
	var css strings.Builder
	css.WriteString("@media screen and (prefers-color-scheme: dark) {\n")
	for _, h := range []themeColor{backgroundColor, foregroundColor, mutedColor, gridColor, panelColor, blueColor, greenColor, redColor, amberColor, violetColor, blueTint, greenTint, redTint, amberTint} {
		for _, property := range []string{"fill", "stroke"} {
			fmt.Fprintf(&css, "svg [style*=\"%s:#%06X\"] { %[1]s: #%06[3]X !important }\n", property, h.lightColor, h.darkColor)
		}
	}
	return css.String() + "}\n"
}
