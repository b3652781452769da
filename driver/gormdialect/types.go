package gormdialect

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"gorm.io/gorm/schema"

	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

func (*dialect) DataTypeOf(field *schema.Field) string {
	name := baseTypeOf(field)
	family, inner, _ := strings.Cut(name, "(")
	switch {
	case !isNullable(field) || strings.Contains(name, "Nullable(") || slices.Contains(neverNullable, strings.ToLower(family)):
		return name
	case family == "LowCardinality":
		return "LowCardinality(Nullable(" + inner + ")"
	}
	return "Nullable(" + name + ")"
}

var neverNullable = []string{"array", "map", "tuple", "nested", "json", "variant", "dynamic"}

func baseTypeOf(field *schema.Field) string {
	if field.TagSettings["TYPE"] == "" && field.Serializer == nil {
		switch valueType(field) {
		case reflect.TypeFor[uuid.UUID]():
			return "UUID"
		case reflect.TypeFor[decimal.Decimal]():
			if field.Precision == 0 {
				return fmt.Sprintf("Decimal(38, %d)", cmp.Or(field.Scale, 18))
			}
			return fmt.Sprintf("Decimal(%d, %d)", field.Precision, field.Scale)
		}
	}
	bits := 8
	for bits < min(cmp.Or(field.Size, 64), 64) {
		bits *= 2
	}
	switch field.DataType {
	case schema.Bool:
		return "Bool"
	case schema.Int:
		return fmt.Sprint("Int", bits)
	case schema.Uint:
		return fmt.Sprint("UInt", bits)
	case schema.Float:
		if field.Precision > 0 {
			return fmt.Sprintf("Decimal(%d, %d)", field.Precision, field.Scale)
		}
		return fmt.Sprint("Float", max(bits, 32))
	case schema.String, schema.Bytes:
		return "String"
	case schema.Time:
		// Nanoseconds would not reach back to the zero time.
		return fmt.Sprintf("DateTime64(%d)", cmp.Or(field.Precision, 6))
	}
	return string(field.DataType)
}

// valueType is the field's type without its pointer or sql.Null.
func valueType(field *schema.Field) reflect.Type {
	if t := field.IndirectFieldType; govalue.IsNullStruct(t) {
		return t.Field(0).Type
	}
	return field.IndirectFieldType
}

// isNullable holds for pointers, and for sql.Null, gorm.DeletedAt and their like.
func isNullable(field *schema.Field) bool {
	t := field.FieldType
	if field.NotNull || field.PrimaryKey {
		return false
	}
	if t.Kind() == reflect.Struct && field.Serializer == nil {
		valid, ok := t.FieldByName("Valid")
		return ok && valid.Type.Kind() == reflect.Bool
	}
	return t.Kind() == reflect.Pointer
}

// defaultExpression is the SQL of the field's default, or empty.
func defaultExpression(field *schema.Field) string {
	if text, ok := field.DefaultValueInterface.(string); ok {
		return sqltext.QuoteString(text)
	}
	if field.DefaultValue == "(-)" || strings.EqualFold(field.DefaultValue, "null") {
		return ""
	}
	if field.DefaultValueInterface != nil {
		if literal, err := govalue.AppendLiteral(nil, field.DefaultValueInterface); err == nil {
			return string(literal)
		}
	}
	return field.DefaultValue
}
