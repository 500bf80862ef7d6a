"""Before shipping: is a candidate version clearly worse than a baseline, on their test calls?"""
