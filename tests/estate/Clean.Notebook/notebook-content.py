# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "synapse_pyspark"
# META   },
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "00000001-1111-4222-8333-444444444444",
# META       "default_lakehouse_name": "Lake"
# META     },
# META     "environment": {
# META       "environmentId": "0000000c-1111-4222-8333-444444444444"
# META     }
# META   }
# META }

# MARKDOWN ********************

# Cleans the landed orders.

# CELL ********************

%run Helpers

# CELL ********************

for name in ["orders", "returns"]:
    save(spark.read.csv(f"Files/drop/{name}.csv"), name)
spark.table(chosen).count()

# METADATA ********************

# META {
# META   "language": "python",
# META   "frozen": false
# META }

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE TABLE totals AS
# MAGIC SELECT SUM(amount) AS total FROM orders
