package jobfile

import (
	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/base/reference"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// learnSecrets fills in references, and tells secrets of the passwords.
// In a job, a reference stands for the whole of a password or a user name.
func learnSecrets(n *loosejson.Node, file string, keepReferences bool, secrets *secret.Scrubber) (err error) {
	for _, child := range n.Children {
		hidden := declared().secret[child.Key] || secret.Named(child.Key) || secret.Named(n.Key)
		isReference := reference.Is(child.Text)
		switch {
		case child.Kind != loosejson.Scalar:
			err = learnSecrets(child, file, keepReferences, secrets)
		case isReference && !hidden && child.Key != "username":
			place := config.Place{File: file, Line: child.Line, Path: child.Key}
			err = place.Errorf("only a password, a key or a username can be a reference")
		case isReference && keepReferences:
			continue
		case isReference:
			child.Text, err = reference.Fill(child.Text)
			if err != nil {
				err = config.Place{File: file, Line: child.Line, Path: child.Key}.Errorf("%w", err)
			}
		}
		if err != nil {
			return err
		}
		if child.Kind == loosejson.Scalar && hidden {
			secrets.Add(child.Text)
		}
	}
	return nil
}
