package valuelist

import (
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/phone"
)

// ParseCountryCode reads a code such as 44 or +44, which must be a known one.
func ParseCountryCode(text string) (int, error) {
	code, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "+"), 10, 16)
	if err != nil {
		return 0, fault.Usage("%.40q is no code: give the digits after the +, such as 44 for the UK or 1 for the US", text)
	}
	_, err = phone.PlanOf(int(code))
	return int(code), err
}
