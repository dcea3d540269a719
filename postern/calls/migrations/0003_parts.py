from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calls", "0002_search_indexes"),
    ]

    operations = [
        migrations.CreateModel(
            name="Part",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("call_id", models.CharField(max_length=40)),
                ("mark", models.CharField(max_length=40)),
                ("number", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("data", models.BinaryField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("mark", "number"), name="one_part_each")],
            },
        ),
    ]
