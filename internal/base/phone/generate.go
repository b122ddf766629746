//go:build ignore

// This program prints plans.tsv, from what libphonenumber knows of each country. Run it in a module of its own, so that ours does not need the library:
//
//	cp generate.go "$(mktemp -d)" && cd "$_" && go mod init plans && go get github.com/nyaruka/phonenumbers@v1.8.1 && go run generate.go
package main

import (
	"fmt"
	"log"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

func main() {
	all, err := phonenumbers.MetadataCollection()
	if err != nil {
		log.Fatal(err)
	}
	mains, patterns := map[int32]*phonenumbers.PhoneMetadata{}, map[int32][]string{}
	for _, region := range all.GetMetadata() {
		code := region.GetCountryCode()
		if mains[code] == nil || region.GetMainCountryForCode() {
			mains[code] = region
		}
		patterns[code] = append(patterns[code], region.GetGeneralDesc().GetNationalNumberPattern())
	}
	fmt.Println("# Made by generate.go. Country code, trunk prefix, international prefix, and each length of a national number with the digits that it may start with.")
	for _, code := range slices.Sorted(maps.Keys(mains)) {
		region := mains[code]
		exit := strings.ReplaceAll(region.GetPreferredInternationalPrefix(), "~", "")
		if exit == "" && strings.Trim(region.GetInternationalPrefix(), "0123456789") == "" {
			exit = region.GetInternationalPrefix()
		}
		fmt.Printf("%d\t%s\t%s\t%s\n", code, region.GetNationalPrefix(), exit, lengths(strings.Join(patterns[code], "|")))
	}
}

// lengths returns words such as "10:1,20", if a number of ten digits may start with 1 or with 20.
func lengths(pattern string) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		log.Fatal(err)
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		log.Fatal(err)
	}
	var words []string
	for length := 1; length <= 15; length++ {
		var starts []string
		for _, first := range digits {
			var pairs []string
			for _, second := range digits {
				if pair := string(first) + string(second); matches(program, uint32(program.Start), pair, length) {
					pairs = append(pairs, pair)
				}
			}
			if len(pairs) == len(digits) {
				pairs = []string{string(first)}
			}
			starts = append(starts, pairs...)
		}
		if len(starts) > 0 {
			words = append(words, fmt.Sprintf("%d:%s", length, strings.Join(starts, ",")))
		}
	}
	return strings.Join(words, " ")
}

const digits = "0123456789"

// matches reports whether the rest of a program takes some number of that length and start.
func matches(program *syntax.Prog, at uint32, start string, length int) bool {
	switch step := &program.Inst[at]; step.Op {
	case syntax.InstMatch:
		return length == 0
	case syntax.InstAlt:
		return matches(program, step.Out, start, length) || matches(program, step.Arg, start, length)
	case syntax.InstRune, syntax.InstRune1:
		if start != "" && !step.MatchRune(rune(start[0])) {
			return false
		}
		return length > 0 && matches(program, step.Out, start[min(1, len(start)):], length-1)
	default:
		return step.Op != syntax.InstFail && matches(program, step.Out, start, length)
	}
}
