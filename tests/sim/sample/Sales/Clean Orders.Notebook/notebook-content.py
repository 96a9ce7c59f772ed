# Fabric notebook source

# METADATA ********************

# META {
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "{{Sales/Silver.Lakehouse}}",
# META       "default_lakehouse_name": "Silver",
# META       "default_lakehouse_workspace_id": "{{Sales}}"
# META     }
# META   }
# META }

# MARKDOWN ********************

# ## Clean the day's orders

# PARAMETERS CELL ********************

schema = "sales"
sftp_password = "not-a-real-password"

# CELL ********************

landed = spark.read.csv("abfss://Sales@onelake.dfs.fabric.microsoft.com/Bronze.Lakehouse/Files/landing/orders.csv", header=True)
landed.write.mode("append").saveAsTable("Bronze.dbo.raw_orders")
orders = spark.read.table("Bronze.dbo.raw_orders").dropDuplicates(["order_id"])
target = f"{schema}.orders"
orders.write.mode("overwrite").saveAsTable(target)

# METADATA ********************

# META {
# META   "language": "python"
# META }

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE TABLE sales.customers AS
# MAGIC SELECT * FROM Bronze.dbo.raw_customers

# METADATA ********************

# META {
# META   "language": "sparksql"
# META }
