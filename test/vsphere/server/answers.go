package main

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// The simulator gives some faults the name of their SOAP element for a type, and a Go type's name for a message.
	elementAsType = regexp.MustCompile(`(:type="(?:AlreadyUpgraded|InvalidPowerState|InvalidProperty|SystemError))Fault"`)
	goTypeName    = regexp.MustCompile(`<localizedMessage>\*types\.\w+<`)

	objectContent = regexp.MustCompile(`(?s)<objects><obj type="\w+">([^<]+)</obj>.*?</objects>`)
	anyProperty   = regexp.MustCompile(`(?s)<propSet><name>([^<]+)</name>.*?</propSet>`)
	configuration = regexp.MustCompile(`(?s)<propSet><name>(?:config\.|summary\.config\.uuid).*?</propSet>`)
)

const forbidden = `<missingSet><path>$1</path><fault>` +
	`<fault xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="NoPermission">` +
	`<privilegeId>System.Read</privilegeId></fault></fault></missingSet>`

// asVCenter turns an answer of the simulator into the one that vCenter gives.
func (k knobs) asVCenter(answer string) string {
	answer = elementAsType.ReplaceAllString(answer, `$1"`)
	answer = goTypeName.ReplaceAllString(answer, "<localizedMessage><")
	if len(k.Inaccessible)+len(k.Forbidden) == 0 {
		return answer
	}
	if strings.Contains(answer, "<FindAllByUuidResponse") {
		for _, id := range k.Inaccessible {
			answer = strings.ReplaceAll(answer, `<returnval type="VirtualMachine">`+id+"</returnval>", "")
		}
	}
	return objectContent.ReplaceAllStringFunc(answer, func(content string) string {
		switch id := objectContent.FindStringSubmatch(content)[1]; {
		case slices.Contains(k.Inaccessible, id):
			return strings.ReplaceAll(configuration.ReplaceAllString(content, ""), ">connected<", ">inaccessible<")
		case slices.Contains(k.Forbidden, id):
			return anyProperty.ReplaceAllString(content, forbidden)
		}
		return content
	})
}
