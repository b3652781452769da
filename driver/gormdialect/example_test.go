package gormdialect_test

import (
	"errors"
	"fmt"
	"log"

	"gorm.io/gorm"

	"github.com/arrowhouse-go/arrowhouse/driver/gormdialect"
)

type Article struct {
	gorm.Model
	Title string   `gorm:"codec:ZSTD(3)"`
	Tags  []string `gorm:"type:Array(String)"`
}

func (Article) TableOptions() gormdialect.TableOptions {
	return gormdialect.TableOptions{PartitionBy: "toYear(created_at)"}
}

func Example() {
	db, err := gorm.Open(gormdialect.Open("embedded:")) // which needs a blank import of driver/embedded
	if err != nil {
		log.Fatal(err)
	}
	if pool, err := db.DB(); err == nil {
		defer pool.Close()
	}
	articles := []Article{{Title: "Draft", Tags: []string{"go", "sql"}}, {Title: "Spam"}}
	var found []Article
	err = errors.Join(
		db.AutoMigrate(&Article{}),
		db.Create(&articles).Error,
		db.Model(&articles[0]).Update("title", "Final").Error,
		db.Delete(&articles[1]).Error,
		db.Find(&found).Error,
	)
	for _, article := range found {
		fmt.Println(article.Title, article.Tags)
	}
	fmt.Println(err)
	// Output:
	// Final [go sql]
	// <nil>
}
