package kernel

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/oribi-db/oribi/fragments/parquet"
	"github.com/oribi-db/oribi/internal/batch"
	"github.com/oribi-db/oribi/internal/protocol"
)

// planClasses are the failures that no file's contents can cause.
var planClasses = []string{"Parser", "Binder", "Catalog", "Out of Range"}

// blameFile returns nil unless one of the query's files caused its failure.
// The kernel names the file for few of the faults that a page can have, so
// the others are found by reading files alone, which costs one more scan at most.
func (in *Instance) blameFile(ctx context.Context, q *Query, f *failure) error {
	class, cause := f.split()
	ofField := fieldName.MatchString(cause) || strings.Contains(cause, "decode") || strings.Contains(cause, "Parquet")
	if slices.Contains(planClasses, class) || class == "Conversion" && !ofField {
		return nil
	}
	type suspect struct {
		scan  *protocol.PlanNode
		group FileGroup
	}
	var suspects []suspect
	for scan, input := range q.Inputs {
		for _, group := range input.Files {
			for _, file := range group.Files {
				if strings.Contains(cause, file.Path+`"`) || strings.Contains(cause, file.Path+`'`) {
					return fileError(file, f, scan)
				}
				suspects = append(suspects, suspect{scan, FileGroup{group.Schema, group.Columns, []File{file}}})
			}
		}
	}
	for _, s := range suspects {
		alone := &Query{Root: s.scan, Output: s.scan.GetOutput(), Inputs: map[*protocol.PlanNode]Input{s.scan: {Files: []FileGroup{s.group}}}}
		_, err := in.run(ctx, alone, func(*batch.Batch) error { return nil })
		if own, ok := errors.AsType[*failure](err); ok {
			return fileError(s.group.Files[0], own, s.scan)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func fileError(file File, f *failure, scan *protocol.PlanNode) error {
	class, cause := f.split()
	if class == "Permission" {
		cause = errOutside.Error()
	}
	cause = strings.TrimPrefix(cause, `Failed to read file "`+file.Path+`": `)
	return &parquet.Error{Path: file.Name, Err: errors.New(inUsersNames(cause, scan))}
}
