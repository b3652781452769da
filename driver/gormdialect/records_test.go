package gormdialect_test

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

type Address struct {
	City string `json:"city"`
}

type Sample struct {
	ID       uuid.UUID `gorm:"default:generateUUIDv4()"`
	Small    uint8
	Int      int
	Ratio    float32
	On       bool
	Text     string
	Blob     []byte
	At       time.Time
	Until    *time.Time
	Took     time.Duration
	Price    decimal.Decimal `gorm:"precision:18;scale:2"`
	Maybe    *int32
	Note     sql.NullString
	Tags     []string          `gorm:"type:Array(String)"`
	Numbers  []int64           `gorm:"type:Array(Int64)"`
	Labels   map[string]uint32 `gorm:"type:Map(String, UInt32)"`
	Home     Address           `gorm:"serializer:json"`
	Document map[string]any    `gorm:"type:JSON;serializer:json"`
}

type User struct {
	gorm.Model
	Name   string
	Age    uint8
	Pets   []Pet
	Skills []Skill `gorm:"many2many:user_skills"`
}

type Pet struct {
	ID     uint
	UserID uint
	User   *User
	Name   string
}

type Skill struct {
	Name string `gorm:"primaryKey"`
}

var family = []any{&User{}, &Pet{}}

func (s Sample) String() string {
	var until time.Time
	var maybe any
	if s.Until != nil {
		until, maybe = *s.Until, *s.Maybe
	}
	return fmt.Sprintln(s.ID, s.Small, s.Int, s.Ratio, s.On, s.Text, string(s.Blob), s.At.UTC(), until.UTC(), s.Took, s.Price, maybe,
		s.Note, s.Tags, s.Numbers, s.Labels, s.Home, s.Document)
}

func TestFieldsSurviveCreateAndSave(t *testing.T) {
	at := time.Date(1960, 1, 2, 3, 4, 5, 678901000, time.UTC)
	full := Sample{
		Small: 255, Int: -5, Ratio: 0.1, On: true, Text: `it's a \ ? @x`, Blob: []byte{0, 255}, At: at, Until: &at, Took: time.Minute,
		Price: decimal.RequireFromString("12.34"), Maybe: new(int32(0)), Note: sql.NullString{Valid: true},
		Tags: []string{"a", "b'"}, Numbers: []int64{1, 2, 3}, Labels: map[string]uint32{"k": 1},
		Home: Address{"Oslo"}, Document: map[string]any{"a": map[string]any{"b": "c"}},
	}
	eachEngine(t, []any{&Sample{}}, func(t *testing.T, db *gorm.DB) {
		samples := []Sample{{}, full}
		check := func() {
			t.Helper()
			var found []*Sample
			affected(t, db.Order("small").Find(&found), 2)
			for i, want := range samples {
				var one Sample
				ch.Must(t, db.First(&one, "id = ?", want.ID).Error)
				ch.Equal(t, one.String(), want.String())
				ch.Equal(t, found[i].String(), want.String())
			}
		}
		affected(t, db.Create(&samples), 2)
		check()
		samples[0].ID, samples[1].ID = samples[1].ID, samples[0].ID
		affected(t, db.Save(&samples[0]), 1)
		affected(t, db.Save(samples[1:]), 1)
		check()
	})
}

func TestCreateInEveryMode(t *testing.T) {
	eachEngine(t, family, func(t *testing.T, db *gorm.DB) {
		var total int64
		for _, mode := range []gorm.Session{{}, {SkipDefaultTransaction: true}, {PrepareStmt: true}, {PrepareStmt: true, SkipDefaultTransaction: true}} {
			db := db.Session(&mode)
			users := make([]User, 25)
			users[3].ID = uint(total + 1)
			affected(t, db.CreateInBatches(&users, 10), 25)
			affected(t, db.Model(&User{}).Create(map[string]any{"Name": "map", "age": gorm.Expr("1 + 1")}), 1)
			ch.Must(t, db.Transaction(func(tx *gorm.DB) error { return tx.CreateInBatches(make([]User, 2), 1).Error }))
			total += 28
			ch.Equal(t, count(t, db.Distinct("id"), &User{}), total)
			var last User
			ch.Must(t, db.First(&last, users[24].ID).Error)
			ch.Equal(t, last.CreatedAt.Equal(users[24].CreatedAt), true)
			affected(t, db.Model(&last).Update("age", 2), 1)
		}
		ch.Equal(t, count(t, db, &User{}), total)
		ch.Equal(t, count(t, db.Where("age = ?", 2), &User{}), 8)
		var page []User
		affected(t, db.Order("id").Offset(int(total)-2).Find(&page), 2)
		ch.Fails(t, db.Where("age = 99").First(&page).Error, gorm.ErrRecordNotFound)
	})
}

func TestUpdatesAndDeletesAreVisibleAtOnce(t *testing.T) {
	eachEngine(t, family, func(t *testing.T, db *gorm.DB) {
		users := []User{{Name: "a", Age: 1}, {Name: "b", Age: 2}, {Name: "c", Age: 3}}
		affected(t, db.Create(&users), 3)
		affected(t, db.Model(&User{}).Where("age > ?", 1).Update("age", gorm.Expr("age * ?", 10)), 2)
		affected(t, db.Model(&users[0]).Updates(User{Name: "z"}), 1)
		affected(t, db.Model(&User{}).Where("name = 'nobody'").Update("age", 0), 0)
		affected(t, db.Model(&User{}).Where("id IN (?)", db.Model(&User{}).Select("id").Where("name = ?", "z")).
			Update("age", db.Table("system.one").Select("dummy + ?", 1)), 1)
		var rows []string
		ch.Must(t, db.Model(&User{}).Order("age").Pluck("concat(name, toString(age))", &rows).Error)
		ch.Equal(t, rows, []string{"z1", "b20", "c30"})

		affected(t, db.Delete(&users[1]), 1)
		ch.Equal(t, []int64{count(t, db, &User{}), count(t, db.Unscoped(), &User{})}, []int64{2, 3})
		users[1].DeletedAt = gorm.DeletedAt{}
		affected(t, db.Save(&users[1]), 1)
		ch.Equal(t, []int64{count(t, db, &User{}), count(t, db.Unscoped(), &User{})}, []int64{3, 3})
		affected(t, db.Unscoped().Delete(&User{}, []uint{users[0].ID, users[2].ID}), 2)
		ch.Equal(t, count(t, db.Unscoped(), &User{}), 1)
		ch.Fails(t, db.Delete(&User{}).Error, gorm.ErrMissingWhereClause)
		affected(t, db.Session(&gorm.Session{AllowGlobalUpdate: true}).Unscoped().Delete(&User{}), 1)
		ch.Equal(t, count(t, db.Unscoped(), &User{}), 0)
	})
}

func TestSaveNeverDuplicates(t *testing.T) {
	type Cell struct {
		X, Y  int `gorm:"primaryKey"`
		Value int
	}
	eachEngine(t, []any{&Visit{}, &Pet{}, &Cell{}}, func(t *testing.T, db *gorm.DB) {
		affected(t, db.Save(&Cell{Y: 1, Value: 1}), 1)
		ch.Fails(t, db.Save(&Cell{Y: 1, Value: 2}).Error, gorm.ErrDuplicatedKey)
		cells := make([]Cell, 250)
		for i := range cells {
			cells[i] = Cell{X: i, Y: 1, Value: 1}
		}
		affected(t, db.Clauses(clause.OnConflict{DoUpdates: clause.Assignments(map[string]any{"value": gorm.Expr("value + 1")})}).Create(cells), 250)
		ch.Equal(t, []int64{count(t, db, &Cell{}), count(t, db.Where("value = 2"), &Cell{})}, []int64{250, 1})
		affected(t, db.Create(&cells[0]), 1)

		pet := Pet{Name: "new"}
		affected(t, db.Save(&pet), 1)
		affected(t, db.Save(&pet), 1)
		affected(t, db.Save([]Pet{{ID: pet.ID, Name: "renamed"}, {ID: 1, Name: "first"}, {ID: 1, Name: "second"}}), 3)
		affected(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(&Pet{ID: 1, Name: "ignored"}), 0)
		var group sync.WaitGroup
		for i := range 4 {
			group.Go(func() {
				if err := db.Session(&gorm.Session{PrepareStmt: i%2 == 0}).Save(&Pet{ID: 2, Name: "raced"}).Error; err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		var names []string
		ch.Must(t, db.Model(&Pet{}).Order("id").Pluck("name", &names).Error)
		ch.Equal(t, names, []string{"second", "raced", "renamed"})

		visit := Visit{ID: 1, Site: "a", At: time.Now()}
		affected(t, db.Save(&visit), 1)
		visit.Agent = "curl"
		affected(t, db.Save(&visit), 1)
		ch.Equal(t, count(t, db.Where("agent = 'curl'"), &Visit{}), 1)
		visit.Site = "b"
		ch.Fails(t, db.Save(&visit).Error, errors.ErrUnsupported, `"site"`)
		ch.Equal(t, count(t, db, &Visit{}), 1)
	})
}

func TestAssociations(t *testing.T) {
	eachEngine(t, family, func(t *testing.T, db *gorm.DB) {
		users := []User{
			{Name: "a", Pets: []Pet{{Name: "cat"}, {Name: "dog"}}, Skills: []Skill{{"go"}, {"sql"}}},
			{Name: "b", Skills: []Skill{{"go"}}},
		}
		affected(t, db.Create(&users), 2)
		affected(t, db.Save(&users[0]), 1)
		affected(t, db.Create(&Pet{Name: "stray"}), 1)
		ch.Equal(t, []int64{count(t, db, &Pet{}), count(t, db, &Skill{}), count(t, db.Table("user_skills"), nil)}, []int64{3, 2, 3})

		var found []User
		affected(t, db.Preload("Pets").Preload("Skills").Order("name").Find(&found), 2)
		ch.Equal(t, []int{len(found[0].Pets), len(found[0].Skills), len(found[1].Pets), len(found[1].Skills)}, []int{2, 2, 0, 1})
		var pets []Pet
		affected(t, db.Joins("User").Order("pets.name").Find(&pets), 3)
		ch.Equal(t, []string{pets[0].Name, pets[0].User.Name, pets[2].Name}, []string{"cat", "a", "stray"})
		ch.Equal(t, pets[2].User, nil)

		ch.Must(t, db.Model(&users[0]).Association("Skills").Replace([]Skill{{"c"}}))
		ch.Equal(t, db.Model(&users[0]).Association("Skills").Count(), 1)
		ch.Must(t, db.Model(&users[0]).Association("Pets").Clear())
		ch.Equal(t, db.Model(&users[0]).Association("Pets").Count(), 0)
	})
}

func TestWhatClickHouseCannotDoIsAnError(t *testing.T) {
	type Narrow struct{ ID uint32 }
	eachEngine(t, []any{&User{}, &Narrow{}}, func(t *testing.T, db *gorm.DB) {
		affected(t, db.Create([]User{{Age: 100}, {Age: 200}}), 2)
		all := db.Model(&User{}).Where("age > 0").Session(&gorm.Session{})
		ch.Fails(t, db.Create(&Narrow{}).Error, errors.ErrUnsupported, "auto-increment")
		ch.Fails(t, db.Clauses(clause.Returning{}).Create(&User{}).Error, errors.ErrUnsupported, "RETURNING")
		ch.Fails(t, all.Clauses(clause.Locking{Strength: "UPDATE"}).Find(&[]User{}).Error, errors.ErrUnsupported, "lock")
		ch.Fails(t, all.Limit(1).Delete(&User{}).Error, errors.ErrUnsupported, "2 rows match")
		ch.Fails(t, db.Model(&User{}).Where("age > 0").Update("id", 5).Error, errors.ErrUnsupported, `"id"`)
		ch.Fails(t, all.Update("age", 300).Error, engine.ErrRejected, "age")
		ch.Fails(t, all.Update("age", gorm.Expr("age * 2")).Error, nil, "UInt8")
		ch.Fails(t, all.Update("name", gorm.Expr("toString(intDiv(1, age - 100))")).Error, nil, "zero")
		affected(t, all.Update("name", "no mutation is stuck"), 2)
		ch.Equal(t, count(t, db.Where("age IN ?", []int{100, 200}), &User{}), 2)

		tx := db.Begin()
		affected(t, tx.Create(&User{}), 1)
		ch.Fails(t, tx.Rollback().Error, driver.ErrNotRolledBack)
	})
}
