//go:build ignore

// This program prints plans.tsv. Run it in a module of its own, so that ours does not need the library:
//
//	cp generate.go "$(mktemp -d)" && cd "$_" && go mod init plans && go get github.com/nyaruka/phonenumbers@v1.8.1 && go run generate.go
package main

import (
	"fmt"
	"log"
	"maps"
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
	fmt.Println("# Made by generate.go from the metadata of libphonenumber. Copyright The Libphonenumber Authors, Apache License 2.0.")
	fmt.Println("# Country code, trunk prefix, international prefix, pattern of a national number.")
	for _, code := range slices.Sorted(maps.Keys(mains)) {
		region := mains[code]
		exit := strings.ReplaceAll(region.GetPreferredInternationalPrefix(), "~", "")
		if exit == "" && strings.Trim(region.GetInternationalPrefix(), "0123456789") == "" {
			exit = region.GetInternationalPrefix()
		}
		fmt.Printf("%d\t%s\t%s\t%s\n", code, region.GetNationalPrefix(), exit, strings.Join(patterns[code], "|"))
	}
}
