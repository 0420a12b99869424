-- Right queries on Northwind, one on each line, that run on SQLite and on DuckDB.
SELECT c.CategoryName, sum(d.UnitPrice * d.Quantity * (1 - d.Discount)) FROM Categories c JOIN Products p USING (CategoryID) JOIN "Order Details" d USING (ProductID) GROUP BY 1
SELECT s.CompanyName, sum(o.Freight), avg(o.Freight) FROM Shippers s JOIN Orders o ON o.ShipVia = s.ShipperID GROUP BY 1
SELECT c.Country, count(o.OrderID) AS orders FROM Customers c LEFT JOIN Orders o USING (CustomerID) GROUP BY 1
SELECT o.ShipCountry, count(DISTINCT o.OrderID), sum(d.Quantity) FROM Orders o JOIN "Order Details" d USING (OrderID) GROUP BY 1
SELECT d.ProductID, sum(o.Freight) FROM Orders o JOIN "Order Details" d USING (OrderID) GROUP BY 1
SELECT sum(o.Freight) FROM Orders o JOIN "Order Details" d USING (OrderID) WHERE d.ProductID = 11
SELECT sum(o.Freight) FROM Orders o JOIN "Order Details" d USING (OrderID) JOIN Products p USING (ProductID) WHERE p.ProductName = 'Chai'
SELECT sum(d.Quantity * p.UnitPrice) FROM Products p JOIN "Order Details" d USING (ProductID)
SELECT p.CategoryID, avg(p.UnitPrice - d.UnitPrice) FROM Products p JOIN "Order Details" d USING (ProductID) GROUP BY 1
WITH n AS (SELECT OrderID, count(*) AS n FROM "Order Details" GROUP BY OrderID) SELECT sum(o.Freight * 1.0 / n.n) FROM Orders o JOIN n USING (OrderID) JOIN "Order Details" d USING (OrderID)
WITH v AS (SELECT OrderID, sum(UnitPrice * Quantity) AS amount FROM "Order Details" GROUP BY 1) SELECT o.EmployeeID, sum(o.Freight), sum(v.amount) FROM Orders o JOIN v USING (OrderID) GROUP BY 1
SELECT s.Country, sum(p.UnitsInStock) FROM Suppliers s JOIN Products p USING (SupplierID) GROUP BY 1
SELECT e.LastName, count(t.TerritoryID) FROM Employees e JOIN EmployeeTerritories t USING (EmployeeID) GROUP BY 1
SELECT t.TerritoryID, sum(o.Freight) FROM Orders o JOIN EmployeeTerritories t USING (EmployeeID) GROUP BY 1
SELECT r.RegionID, sum(o.Freight) FROM Orders o JOIN (SELECT DISTINCT EmployeeID, RegionID FROM EmployeeTerritories JOIN Territories USING (TerritoryID)) r USING (EmployeeID) GROUP BY 1
SELECT count(*) FROM Customers c JOIN Suppliers s USING (Country) WHERE c.CustomerID NOT IN (SELECT CustomerID FROM Orders)
SELECT count(*) FROM Employees e JOIN Orders USING (EmployeeID) WHERE e.EmployeeID NOT IN (SELECT ReportsTo FROM Employees WHERE ReportsTo IS NOT NULL)
SELECT sum(d.Quantity) FROM Orders o JOIN "Order Details" d USING (OrderID) WHERE date(o.OrderDate) BETWEEN '1997-01-01' AND '1997-12-31'
SELECT o.ShipCountry, sum(d.UnitPrice * d.Quantity) / count(DISTINCT o.OrderID) FROM Orders o JOIN "Order Details" d USING (OrderID) GROUP BY 1
SELECT p.ProductName, 100.0 * sum(d.Quantity) / (SELECT sum(Quantity) FROM "Order Details") FROM Products p JOIN "Order Details" d USING (ProductID) GROUP BY 1
SELECT p.ProductID, count(o.OrderID) AS orders FROM Orders o JOIN "Order Details" d USING (OrderID) JOIN Products p USING (ProductID) GROUP BY 1
SELECT o.ShipCountry, count(o.OrderID) AS order_lines FROM Orders o JOIN "Order Details" d USING (OrderID) GROUP BY 1
SELECT a.ProductID, b.ProductID, sum(a.Quantity) FROM "Order Details" a JOIN "Order Details" b ON a.OrderID = b.OrderID AND a.ProductID < b.ProductID GROUP BY 1, 2
SELECT c.CompanyName, sum(o.Freight) FROM Customers c JOIN Orders o USING (CustomerID) WHERE c.Country IN ('Germany', 'France') AND o.ShipCity <> 'Paris' GROUP BY 1
WITH bands AS (SELECT 0 AS low, 50 AS high UNION ALL SELECT 50, 2000) SELECT sum(o.Freight) FROM Orders o JOIN bands ON o.Freight >= low AND o.Freight < high
SELECT e.LastName, sum(CASE WHEN o.ShippedDate > o.RequiredDate THEN 1 END) FROM Employees e JOIN Orders o USING (EmployeeID) GROUP BY 1
